// The nodes that take something from the user: action, input and editor.

import { button, element, safeLink } from "./dom.js";
import { text } from "./primitives.js";

/** @typedef {import("./aup.js").Context} Context */
/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */

const INPUT_TYPES = new Map(
  Object.entries({ password: "password", number: "number", date: "date", checkbox: "checkbox", toggle: "checkbox", slider: "range" }),
);

/** @param {Control} control */
function valueOf(control) {
  return control instanceof HTMLInputElement && control.type === "checkbox" ? control.checked : control.value;
}

/** A click sends every named input beside the action. @param {Context} context */
export function drawAction({ props, emit }) {
  const [label, href] = [text(props.label ?? "Action"), safeLink(props.href)];
  const click = () => {
    const controls = /** @type {Control[]} */ ([...(view.parentElement?.querySelectorAll("[name]") ?? [])]);
    emit("click", Object.fromEntries(controls.map((control) => [control.name, valueOf(control)])));
  };
  /** @type {HTMLElement} */
  const view = href
    ? Object.assign(element("a", "", label), { href, target: props.target ?? "", rel: "noopener", onclick: click })
    : Object.assign(button("", click, label), { disabled: Boolean(props.disabled) });
  return view;
}

/**
 * @param {string} kind
 * @param {Context["props"]} props
 * @returns {Control}
 */
function makeControl(kind, props) {
  if (kind === "textarea") return Object.assign(element("textarea"), { rows: props.rows ?? 3 });
  if (kind !== "select") return Object.assign(element("input"), { type: INPUT_TYPES.get(kind) ?? "text" });
  /** @type {any[]} */
  const options = props.options ?? [];
  return element("select", "", ...options.map((one) => new Option(text(one.label ?? one.value ?? one), text(one.value ?? one))));
}

/**
 * Gives a control the tree's value, unless the user has typed since that was set.
 * @param {Control} control
 * @param {unknown} given
 * @param {Context["memory"]} memory
 */
function fill(control, given, memory) {
  if (memory.given !== given) delete memory.typed;
  memory.given = given;
  const value = memory.typed ?? given;
  if (control instanceof HTMLInputElement && control.type === "checkbox") control.checked = Boolean(value);
  else if (value !== undefined) control.value = text(value);
  control.oninput = () => (memory.typed = valueOf(control));
}

/** @param {Context} context */
export function drawInput({ node, props, state, emit, follow, memory }) {
  const [kind, value] = [props.mode ?? props.type ?? props.variant ?? "text", state.value ?? props.value];
  const view = element("label", "", ...(props.label ? [element("span", "", text(props.label))] : []));
  if (kind === "progress") {
    view.append(Object.assign(element("progress"), { max: 100, value: Number(value) || 0 }));
    return view;
  }
  const control = view.appendChild(makeControl(kind, props));
  for (const name of ["name", "placeholder", "min", "max", "step"]) {
    if (props[name] !== undefined) control.setAttribute(name, text(props[name]));
  }
  fill(control, value, memory);
  follow((entry) => fill(control, entry.content, memory));
  if (props.showValue) {
    const shown = view.appendChild(element("output", "", control.value));
    control.addEventListener("input", () => (shown.value = control.value));
  }
  control.addEventListener("change", () => emit("change", { value: valueOf(control) }));
  control.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || node.events?.send === undefined) return;
    event.preventDefault();
    emit("send", { value: control.value });
    control.value = memory.typed = "";
  };
  return view;
}

/** @param {Context} context */
export function drawEditor({ props, emit, follow, memory }) {
  const control = Object.assign(element("textarea"), { rows: props.rows ?? 12, readOnly: Boolean(props.readOnly), spellcheck: false });
  control.ariaLabel = text(props.label ?? "Editor");
  if (props.name) control.name = props.name;
  fill(control, props.content, memory);
  follow((entry) => fill(control, entry.content, memory));
  control.addEventListener("change", () => emit("change", { content: control.value }));
  return element("div", "", control);
}
