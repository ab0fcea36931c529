// An AUP page: keeps the tree that the server sends, and draws again only the nodes that have changed.

import { drawChart } from "./chart.js";
import { drawList, drawTable } from "./data.js";
import { byId, element, failure, safeLink } from "./dom.js";
import { drawAction, drawEditor, drawInput } from "./inputs.js";
import { drawMedia, drawOverlay, drawText, drawTime, drawView, stylize } from "./primitives.js";
import { Socket } from "./socket.js";

/** @typedef {import("./socket.js").Fields} Fields */
/** @typedef {{id: string, type: string, props?: Fields, state?: Fields, events?: Fields, src?: string, children?: AupNode[]}} AupNode */
/**
 * What a node is drawn from.
 * @typedef {object} Context
 * @property {AupNode} node
 * @property {Fields} props
 * @property {Fields} state
 * @property {HTMLElement[]} children The elements of its children.
 * @property {(event: string, data?: Fields) => void} emit Sends an event, if the node declares it.
 * @property {(show: (entry: Fields) => void) => void} follow Calls `show` with the node's `src`, and after each change.
 * @property {(path: string, load: () => Promise<void>) => void} track Runs `load` now, and after each change at `path`.
 * @property {Socket} socket
 * @property {Fields} memory What outlasts a redrawing of the node, such as a table's order.
 * @property {AbortSignal} signal Aborted when the element is discarded.
 */
/** @typedef {{view: HTMLElement, description: string, children: HTMLElement[], memory: Fields, life: AbortController}} Drawn */

/** @type {Map<string, (context: Context) => HTMLElement>} */
const PRIMITIVES = new Map(
  Object.entries({
    view: drawView, text: drawText, action: drawAction, input: drawInput, table: drawTable, media: drawMedia,
    overlay: drawOverlay, time: drawTime, chart: drawChart, editor: drawEditor, "afs-list": drawList,
  }),
);
const NOTICE_TIME = 5000;

const channel = /^\/live\/(.+)/.exec(location.pathname)?.[1];
const socket = new Socket(hello, receive, (reason) => (byId("status").textContent = reason || "Connecting…"));
/** @type {AupNode | null} */
let root = null;
/** @type {Map<string, Drawn>} */
let drawn = new Map();

function hello() {
  const primitives = Object.fromEntries([...PRIMITIVES.keys()].map((name) => [name, "native"]));
  const caps = { platform: "web", formFactor: "desktop", primitives };
  if (channel) return { type: "join_channel", channelId: decodeURIComponent(channel), caps };
  const sessionId = new URLSearchParams(location.search).get("sid");
  return { type: "join_session", sessionId, sessionToken: sessionStorage.getItem("sessionToken"), caps };
}

/** @param {Fields} message */
function receive(message) {
  if (message.type === "session" || message.type === "channel") {
    if (message.sessionId) {
      sessionStorage.setItem("sessionToken", message.sessionToken);
      history.replaceState(null, "", `?sid=${message.sessionId}`);
    }
    byId("status").textContent = channel ? `web/live/${message.channelId}` : `web/sessions/${message.sessionId}`;
    // What was followed on an earlier connection is followed no longer.
    root = null;
    redraw();
  } else if (message.action === "render") {
    root = message.root;
    document.title = message.title ?? "grasp";
    byId("page").classList.toggle("full", Boolean(message.fullPage));
    redraw();
  } else if (message.action === "patch") {
    message.ops.forEach(apply);
    redraw();
  } else if (message.type === "notify" || message.error) {
    notify(message.error ? failure(message.error) : element("div", "", message.message));
  } else if (message.type === "aup_event_result") {
    const address = safeLink(message.result?.navigate);
    if (address) location.assign(address);
  }
}

/** @param {HTMLElement} notice */
function notify(notice) {
  byId("notices").append(notice);
  setTimeout(() => notice.remove(), NOTICE_TIME);
}

/**
 * @param {AupNode | null} node
 * @returns {AupNode[]}
 */
function flatten(node) {
  return node ? [node, ...(node.children ?? []).flatMap(flatten)] : [];
}

/**
 * Applies an operation that the server has found valid.
 * @param {Fields} operation
 */
function apply({ op, id, parentId, index, node: created, props, state, ...replaced }) {
  const nodes = flatten(root);
  const node = op === "create" ? created : nodes.find((other) => other.id === id);
  if (op === "update") {
    for (const [key, value] of Object.entries(replaced)) node[key] = value ?? node[key];
    Object.assign(node, { props: { ...node.props, ...props }, state: { ...node.state, ...state } });
    // A value that is set again must show, even if it is the same: the user may have typed over it.
    const earlier = drawn.get(id);
    if (earlier && state) earlier.description = "";
    if (earlier && state?.value !== undefined) delete earlier.memory.typed;
    return;
  }
  if (node === root) root = null;
  for (const parent of nodes) {
    parent.children = parent.children?.filter((child) => child !== node);
    if (parent.id === parentId) (parent.children ??= []).splice(index ?? parent.children.length, 0, node);
  }
}

function redraw() {
  const [earlier, focused] = [drawn, document.activeElement];
  const focusedId = focused?.closest("[data-aup-id]")?.getAttribute("data-aup-id");
  drawn = new Map();
  const view = root ? draw(root, earlier) : element("p", "faint", "Nothing has been drawn here yet.");
  if (byId("page").firstChild !== view) byId("page").replaceChildren(view);
  for (const [id, old] of earlier) if (drawn.get(id) !== old) old.life.abort();
  if (!focusedId || document.activeElement !== document.body) return;
  const control = focused?.isConnected ? focused : drawn.get(focusedId)?.view.querySelector("input, select, textarea");
  if (control instanceof HTMLElement) control.focus({ preventScroll: true });
}

/**
 * @param {AupNode} node
 * @param {Map<string, Drawn>} earlier
 * @returns {HTMLElement}
 */
function draw(node, earlier) {
  const children = (node.children ?? []).map((child) => draw(child, earlier));
  const description = JSON.stringify({ ...node, children: children.length });
  const old = earlier.get(node.id);
  if (old?.description === description && old.children.every((child, index) => child === children[index])) {
    drawn.set(node.id, old);
    return old.view;
  }
  const [life, memory, props] = [new AbortController(), old?.memory ?? {}, node.props ?? {}];
  /** @type {Context["track"]} */
  const track = (path, load) => keepLoaded(path, load, life.signal, () => drawn.get(node.id)?.view);
  /** @type {Context} */
  const context = {
    node, props, children, memory, socket, track, state: node.state ?? {}, signal: life.signal,
    emit(event, data = {}) {
      if (channel || node.events?.[event] === undefined) return;
      if (!socket.send({ type: "aup_event", nodeId: node.id, event, data })) notify(failure("Not connected."));
    },
    follow(show) {
      const path = node.src;
      if (path) track(path, async () => show(await socket.call("read", { path })));
    },
  };
  const type = PRIMITIVES.has(node.type) ? node.type : "view";
  let view;
  try {
    view = (PRIMITIVES.get(type) ?? drawView)(context);
    stylize(view, props);
  } catch (error) {
    view = failure(`Cannot draw ${node.id}: ${String(error)}`);
  }
  view.classList.add(`aup-${type}`);
  view.dataset.aupId = node.id;
  drawn.set(node.id, { view, description, children, memory, life });
  return view;
}

/**
 * Runs `load` now and after changes at `path`, one at a time. A failure shows in the node until a load succeeds.
 * @param {string} path
 * @param {() => Promise<void>} load
 * @param {AbortSignal} signal
 * @param {() => HTMLElement | undefined} view
 */
function keepLoaded(path, load, signal, view) {
  let [queue, isDue] = [Promise.resolve(), false];
  /** @type {HTMLElement | undefined} */
  let shown;
  const report = (/** @type {unknown} */ error) => {
    shown?.remove();
    if (error && !signal.aborted) shown = view()?.appendChild(failure(error));
  };
  const reload = () => {
    if (isDue) return;
    isDue = true;
    queue = queue.then(async () => {
      isDue = false;
      if (!signal.aborted) await load().then(() => report(undefined), report);
    });
  };
  socket.watch(path, reload, signal).then(reload, report);
}

await socket.connect();
