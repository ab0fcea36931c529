// The page's connection: it joins a session or a channel, joins again when it drops, and carries requests for files.

import { request, token } from "./token.js";

/** @typedef {Record<string, any>} Fields What arrives as JSON. */

const RETRY_DELAY = 1000;

export class Socket {
  /** @type {WebSocket | undefined} */
  socket;
  /** @type {Map<string, {resolve: (data: any) => void, reject: (error: Error) => void}>} */
  requests = new Map();
  /** @type {Map<string, () => void>} */
  watchers = new Map();
  lastId = 0;

  /**
   * @param {() => Fields} hello
   * @param {(message: Fields) => void} onMessage
   * @param {(reason: string) => void} onLost
   */
  constructor(hello, onMessage, onLost) {
    this.hello = hello;
    this.onMessage = onMessage;
    this.onLost = onLost;
  }

  async connect() {
    try {
      // A socket that is refused does not say why, so the token is tried on an ordinary request.
      await request("/api/fs/exists?path=/");
    } catch {
      return this.retry("");
    }
    const address = `${location.origin.replace(/^http/, "ws")}/?token=${encodeURIComponent(token())}`;
    this.socket = new WebSocket(address);
    this.socket.addEventListener("open", () => this.send(this.hello()));
    this.socket.addEventListener("message", ({ data }) => this.receive(JSON.parse(data)));
    this.socket.addEventListener("close", ({ reason }) => this.retry(reason));
  }

  /** @param {string} reason */
  retry(reason) {
    for (const { reject } of this.requests.values()) reject(new Error("The connection was lost."));
    this.requests.clear();
    this.watchers.clear();
    this.onLost(reason);
    setTimeout(() => void this.connect(), RETRY_DELAY);
  }

  /** @param {Fields} message */
  send(message) {
    const isOpen = this.socket?.readyState === WebSocket.OPEN;
    if (isOpen) this.socket?.send(JSON.stringify(message));
    return isOpen;
  }

  /** @param {Fields} message */
  receive(message) {
    const waiting = this.requests.get(message.reqId);
    this.requests.delete(message.reqId);
    if (message.type === "afs_result") waiting?.resolve(message.data);
    else if (message.type === "afs_error") waiting?.reject(new Error(message.error));
    else if (message.type === "afs_event") this.watchers.get(message.subId)?.();
    else this.onMessage(message);
  }

  /**
   * @param {string} method
   * @param {Fields} fields
   * @returns {Promise<any>}
   */
  call(method, fields) {
    const reqId = String(++this.lastId);
    return new Promise((resolve, reject) => {
      if (this.send({ type: `afs_${method}`, reqId, ...fields })) this.requests.set(reqId, { resolve, reject });
      else reject(new Error("Not connected."));
    });
  }

  /**
   * Calls `onChange` after each change at or below `path`, until `signal` is aborted.
   * @param {string} path
   * @param {() => void} onChange
   * @param {AbortSignal} signal
   */
  watch(path, onChange, signal) {
    const subId = String(++this.lastId);
    this.watchers.set(subId, onChange);
    signal.addEventListener("abort", () => this.watchers.delete(subId) && this.send({ type: "afs_unsubscribe", subId }));
    return this.call("subscribe", { subId, path });
  }
}
