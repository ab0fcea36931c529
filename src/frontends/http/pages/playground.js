// The playground: one session, a terminal on it, and the panels that follow what it does.

import { Panels } from "./panels.js";
import { Terminal } from "./terminal.js";
import { Refusal, request } from "./token.js";

/** A session on the server. One that has expired is replaced. */
export class Session {
  id = "";
  cwd = "/";
  /** Called when the shell has been lost. */
  onReplaced = () => {};

  async open() {
    ({ id: this.id, cwd: this.cwd } = await (await request("/api/sessions", {})).json());
  }

  /**
   * Sends a request to one of the session's routes.
   * @param {string} route
   * @param {unknown} [body]
   * @param {string} [accept]
   */
  async send(route, body, accept) {
    const attempt = () => request(`/api/sessions/${this.id}/${route}`, body, { accept });
    try {
      return await attempt();
    } catch (error) {
      if (!(error instanceof Refusal && error.message.startsWith("no such session"))) throw error;
      await this.open();
      this.onReplaced();
      // A command was meant for the old shell's folder and variables.
      if (route === "exec") throw new Error("The command was not run.", { cause: error });
      return attempt();
    }
  }
}

const session = new Session();
const panels = new Panels(session);
const terminal = new Terminal(session, () => void panels.refresh());
session.onReplaced = () => terminal.say("The session had ended, so this is a new one.");
addEventListener("pagehide", () => void request(`/api/sessions/${session.id}`, undefined, { method: "DELETE" }));
await terminal.start();
