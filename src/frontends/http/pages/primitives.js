// The nodes that only show things: view, text, media, overlay and time.

import { button, element, safeLink } from "./dom.js";
import { drawMarkdown } from "./markdown.js";

/** @typedef {import("./aup.js").Context} Context */
/** @typedef {import("./socket.js").Fields} Fields */

const SPACING = new Map(Object.entries({ none: 0, xs: 4, sm: 8, md: 14, lg: 22, xl: 34 }));
const ALIGNMENTS = new Map(Object.entries({ between: "space-between", around: "space-around" }));
/** All that a node may set: nothing that could load a file or cover the page. */
const STYLES = /^(?:(?:padding|margin)(?:Top|Right|Bottom|Left)?|overflow[XY]?|borderRadius|opacity|(?:min|max)(?:Width|Height)|width|height|flex|gap)$/;

/** Any value as text. @param {unknown} value */
export function text(value) {
  return typeof value === "object" && value !== null ? JSON.stringify(value) : String(value ?? "");
}

/** A class made of a token that a tree gives. @param {string} prefix @param {unknown} token */
export function tokenClass(prefix, token) {
  return typeof token === "string" && /^[a-z-]+$/.test(token) ? `${prefix}-${token}` : `${prefix}-default`;
}

/**
 * Applies the props that any node can have.
 * @param {HTMLElement} view
 * @param {Fields} props
 */
export function stylize(view, props) {
  view.classList.add(...["intent", "size", "variant"].filter((key) => props[key]).map((key) => tokenClass(key, props[key])));
  const { width, maxWidth, flex, gap = props.layout?.gap } = props;
  const sizes = typeof props.size === "object" ? props.size : {};
  for (const [name, given] of Object.entries({ width, maxWidth, flex, gap, ...sizes, ...props.style })) {
    const value = SPACING.get(given) ?? given;
    if (!STYLES.test(name) || value === undefined) continue;
    Object.assign(view.style, { [name]: typeof value === "number" && !/flex|opacity/.test(name) ? `${value}px` : value });
  }
  if (props.accessibilityLabel) view.ariaLabel = props.accessibilityLabel;
}

/** @param {Context} context */
export function drawView(context) {
  const { props, state, children, emit, memory } = context;
  if (props.mode === "tabs") return drawTabs(context);
  const layout = typeof props.layout === "object" ? (props.layout ?? {}) : { direction: props.layout };
  const view = element("div", `aup-body ${tokenClass("layout", layout.direction)}`, ...children);
  view.classList.toggle("card", props.mode === "card" || props.variant === "card");
  view.style.justifyContent = ALIGNMENTS.get(layout.align) ?? layout.align ?? "";
  view.style.alignItems = layout.crossAlign ?? "";
  if (layout.gridMinWidth) view.style.setProperty("--least", `${parseFloat(layout.gridMinWidth)}px`);
  if (!props.collapsible) return view;
  const folder = element("details", "", element("summary", "", text(props.label ?? props.title ?? "Details")), view);
  if (memory.given !== state.collapsed) memory.collapsed = memory.given = state.collapsed;
  folder.open = !memory.collapsed;
  folder.addEventListener("toggle", () => {
    if (folder.open === Boolean(memory.collapsed)) emit("toggle", { collapsed: (memory.collapsed = !folder.open) });
  });
  return folder;
}

/** @param {Context} context */
function drawTabs({ node, state, children, emit, memory }) {
  const nodes = node.children ?? [];
  const panel = element("div");
  const show = (/** @type {unknown} */ id) => {
    const chosen = Math.max(0, nodes.findIndex((child) => child.id === id));
    tabs.forEach((tab, index) => (tab.ariaSelected = String(index === chosen)));
    panel.replaceChildren(children[chosen] ?? "");
  };
  const tabs = nodes.map(({ id, props }) => {
    const choose = () => {
      show((memory.tab = id));
      emit("tab-change", { activeTab: id });
    };
    return Object.assign(button("", choose, text(props?.label ?? id)), { role: "tab" });
  });
  if (memory.given !== state.activeTab) memory.tab = memory.given = state.activeTab;
  show(memory.tab);
  return element("div", "", Object.assign(element("div", "aup-tabs", ...tabs), { role: "tablist" }), panel);
}

/** HTML is shown as its source. @param {Context} context */
export function drawText({ props, follow, emit }) {
  const heading = /** @type {const} */ (["h1", "h2", "h3", "h4", "h5", "h6"])[props.level - 1];
  const view = element(heading ?? (["code", "html"].includes(props.format) ? "pre" : "div"));
  view.classList.toggle("markdown", props.format === "markdown");
  view.classList.toggle("badge", props.mode === "badge");
  const show = (/** @type {unknown} */ content) => {
    view.replaceChildren(...(props.format === "markdown" ? drawMarkdown(text(content)) : [text(content)]));
  };
  show(props.content);
  follow((entry) => show(entry.content));
  view.addEventListener("click", ({ target }) => {
    if (target instanceof HTMLAnchorElement) emit("link-click", { href: target.href });
  });
  return view;
}

/** Media come from the mounts or from a `data:` URL. Any other address is offered as a link. @param {Context} context */
export function drawMedia({ node, props, socket, track }) {
  const source = node.src ?? props.src;
  const label = text(props.alt ?? props.name ?? source ?? `(${props._degradedFrom ?? "media"})`);
  if (typeof source !== "string" || !/^(?:data:|\/(?!\/))/.test(source)) {
    const href = safeLink(source);
    return element("div", "faint", href ? Object.assign(element("a", "", label), { href }) : label);
  }
  const player = props.type === "video" || props.type === "audio" ? /** @type {"video" | "audio"} */ (props.type) : undefined;
  const { controls = true, autoPlay: autoplay, loop, muted } = props;
  const media = player ? Object.assign(element(player), { controls, autoplay, loop, muted }) : Object.assign(element("img"), { alt: label });
  media.style.objectFit = props.fit ?? "";
  stylize(media, { style: { width: props.width, height: props.height } });
  if (source.startsWith("data:")) media.src = source;
  else {
    track(source, async () => {
      const { content, meta } = await socket.call("read", { path: source });
      media.src = `data:${meta.mimeType}${meta.contentType === "base64" ? `;base64,${content}` : `,${encodeURIComponent(content)}`}`;
    });
  }
  return element("div", props.type === "avatar" ? "avatar" : "", media);
}

/** @param {Context} context */
export function drawOverlay({ props, state, children, emit, signal, memory }) {
  const { mode = "dialog", dismissible = true, duration = 5000 } = props;
  const isPassing = mode === "toast" || mode === "hud";
  const body = element("div", "aup-body");
  const dialog = element("dialog", isPassing ? "toast" : mode === "drawer" ? `drawer ${props.side === "left" ? "left" : ""}` : "", body);
  const close = (/** @type {string} */ event, data = {}) => {
    dialog.close();
    memory.closed = state;
    emit(event, data);
  };
  const choice = (/** @type {unknown} */ label, /** @type {string} */ event, data = {}) =>
    button(`aup-action ${event === "confirm" ? "variant-primary" : ""}`, () => close(event, data), text(label));
  /** @type {any[]} */
  const options = props.options ?? props.steps?.[0]?.options ?? [];
  const choices = options.map((option) => choice(option.label ?? option, "select", { value: option.value ?? option }));
  if (mode === "confirm") choices.push(choice(props.cancelLabel ?? "Cancel", "cancel"));
  if (mode === "confirm" || mode === "alert") choices.push(choice(props.confirmLabel ?? "OK", "confirm"));
  else if (dismissible && !isPassing) choices.push(choice("Close", "dismiss"));
  if (props.title) body.append(element("h3", "", text(props.title)));
  body.append(text(props.message), ...children, element("div", "aup-body layout-row", ...choices));
  dialog.addEventListener("cancel", (event) => (dismissible ? close("dismiss") : event.preventDefault()));
  // It can open only once it is on the page. One that the user has closed stays so until its state is set again.
  if (state.open === true && memory.closed !== state) {
    queueMicrotask(() => dialog.isConnected && (isPassing ? dialog.show() : dialog.showModal()));
    if (isPassing && duration > 0) setTimeout(() => signal.aborted || close("dismiss"), duration);
  }
  return element("div", "", dialog);
}

/** @param {number} milliseconds */
function span(milliseconds) {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  return [seconds / 3600, (seconds / 60) % 60, seconds % 60].map((part) => String(Math.floor(part)).padStart(2, "0")).join(":");
}

/** @param {Context} context */
export function drawTime({ props, state, emit, signal, memory }) {
  const { mode = "display", locale, value = state.value } = props;
  if (mode === "picker" || mode === "calendar") {
    const input = Object.assign(element("input"), { type: mode === "picker" ? "datetime-local" : "date", value: text(value) });
    input.addEventListener("change", () => emit("change", { value: input.value }));
    return element("div", "", input);
  }
  const [view, moment] = [element("time"), new Date(props.target ?? value ?? (memory.began ??= Date.now()))];
  const reading = () => {
    const left = moment.getTime() - Date.now();
    if (mode === "countdown") return left > 0 ? span(left) : text(props.expiredLabel ?? span(0));
    if (mode === "timer") return span(-left);
    return mode === "display" ? moment.toLocaleString(locale) : new Date().toLocaleTimeString(locale);
  };
  view.textContent = reading();
  const ticker = setInterval(() => (view.textContent = reading()), 1000);
  signal.addEventListener("abort", () => clearInterval(ticker));
  return view;
}
