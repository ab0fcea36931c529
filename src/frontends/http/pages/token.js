// The server's token: taken from the address's fragment, or asked for, and kept for this tab.

import { element } from "./dom.js";

const given = /^#token=(.+)$/.exec(location.hash)?.[1];
if (given) {
  sessionStorage.setItem("token", decodeURIComponent(given));
  history.replaceState(null, "", location.pathname + location.search);
}

/** @type {Promise<void> | undefined} */
let asking;

export function token() {
  return sessionStorage.getItem("token") ?? "";
}

/** @returns {Promise<void>} */
function ask() {
  const input = Object.assign(element("input"), { type: "password", required: true, ariaLabel: "Token" });
  const explanation = "Enter the token that grasp printed when it started, or the value of GRASP_TOKEN.";
  const form = Object.assign(element("form", "", explanation, input, element("button", "", "Connect")), { method: "dialog" });
  const dialog = document.body.appendChild(element("dialog", "token", form));
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      sessionStorage.setItem("token", input.value.replace(/[^!-~]/g, ""));
      dialog.remove();
      asking = undefined;
      resolve();
    });
  });
}

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * Sends a request, asking for the token until it is accepted. With a body, it is a POST.
 * @param {string} path
 * @param {unknown} [body]
 * @param {{method?: string, accept?: string}} [options]
 * @returns {Promise<Response>}
 */
export async function request(path, body, { method = body ? "POST" : "GET", accept = "application/json" } = {}) {
  for (;;) {
    const headers = { authorization: `Bearer ${token()}`, "content-type": "application/json", accept };
    const response = await fetch(path, { method, headers, body: JSON.stringify(body), keepalive: method === "DELETE" });
    if (response.ok) return response;
    if (response.status !== 401) throw new Refusal(response.status, (await response.json()).error);
    await (asking ??= ask());
  }
}
