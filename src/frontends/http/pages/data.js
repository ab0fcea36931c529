// The nodes that show many records: table and afs-list.

import { button, element, failure } from "./dom.js";
import { text } from "./primitives.js";

/** @typedef {import("./aup.js").Context} Context */
/** @typedef {import("./socket.js").Fields} Fields */

const MAX_ROWS = 2000;
const collator = new Intl.Collator(undefined, { numeric: true });

/**
 * Shows a node from its props, and then from its `src`: JSON with more props, or rows as an array or as JSON lines.
 * @param {Context} context
 * @param {(props: Fields) => void} show
 */
export function showData({ props, follow }, show) {
  show(props);
  follow(({ content }) => {
    const source = text(content).trim();
    let data;
    try {
      data = JSON.parse(source || "[]");
    } catch {
      data = source.split("\n").map((line) => JSON.parse(line));
    }
    const isProps = ["rows", "data", "datasets"].some((key) => Array.isArray(data[key]));
    show({ ...props, ...(isProps ? data : { rows: Array.isArray(data) ? data : [data] }) });
  });
}

/** @param {Context} context */
export function drawTable(context) {
  const view = element("div");
  showData(context, (props) => view.replaceChildren(...table(context, props, view)));
  return view;
}

/**
 * @param {Context} context
 * @param {Fields} props
 * @param {HTMLElement} view
 * @returns {HTMLElement[]}
 */
function table(context, props, view) {
  const { node, emit, memory } = context;
  /** @type {Fields[]} A calendar that is drawn as a table has events. */
  const rows = [...(props.rows ?? props.events ?? [])];
  /** @type {Fields[]} */
  const columns = (props.columns ?? Object.keys(rows[0] ?? {})).map((/** @type {any} */ one) => (typeof one === "string" ? { key: one } : one));
  const { column: by, direction } = memory.order ?? {};
  const compare = (/** @type {unknown} */ a, /** @type {unknown} */ b) =>
    typeof a === "number" && typeof b === "number" ? a - b : collator.compare(text(a), text(b));
  if (by) rows.sort((a, b) => compare(a[by], b[by]) * (direction === "asc" ? 1 : -1));
  const cell = (/** @type {"th" | "td"} */ tag, /** @type {Fields} */ column, /** @type {Node | string} */ content) => {
    const made = element(tag, "", content);
    made.style.textAlign = column.align ?? (typeof rows[0]?.[column.key] === "number" ? "right" : "");
    return made;
  };
  const headings = columns.map((column) => {
    const sort = () => {
      emit("sort", (memory.order = { column: column.key, direction: by === column.key && direction === "asc" ? "desc" : "asc" }));
      view.replaceChildren(...table(context, props, view));
    };
    const heading = cell("th", column, button("", sort, text(column.label ?? column.key)));
    if (by === column.key) heading.ariaSort = `${direction}ending`;
    return heading;
  });
  const lines = rows.slice(0, MAX_ROWS).map((row) => {
    const line = element("tr", "", ...columns.map((column) => cell("td", column, text(row[column.key]))));
    if (node.events?.select === undefined) return line;
    line.addEventListener("click", () => emit("select", row));
    line.addEventListener("keydown", ({ key }) => key === "Enter" && line.click());
    return Object.assign(line, { tabIndex: 0 });
  });
  const whole = element("table", "", element("thead", "", element("tr", "", ...headings)), element("tbody", "", ...lines));
  return rows.length > MAX_ROWS ? [whole, element("p", "faint", `and ${rows.length - MAX_ROWS} more rows`)] : [whole];
}

/** @param {Context} context */
export function drawList({ node, props, state, emit, socket, track, memory }) {
  const top = (node.src ?? "/").replace(/(.)\/+$/, "$1");
  const items = element("div", props.layout === "grid" ? "layout-grid" : "");
  const filter = Object.assign(element("input"), { type: "search", placeholder: "Filter", hidden: !props.searchable });
  const field = (/** @type {Fields} */ entry, /** @type {string | undefined} */ name) =>
    name?.split(".").reduce((/** @type {any} */ inner, key) => inner?.[key], entry);
  const labelOf = (/** @type {Fields} */ entry) => text(field(entry, props.labelField) ?? entry.path.split("/").pop());
  if (memory.top !== top) Object.assign(memory, { top, folder: top, selected: state.selected });
  /** @type {Fields[]} */
  let entries = [];
  let room = props.pageSize ?? 100;

  const go = (/** @type {string} */ path) => {
    emit("navigate", { path: (memory.folder = path) });
    load().catch((error) => items.append(failure(error)));
  };
  const choose = async (/** @type {Fields} */ { path, id, meta }) => {
    if (meta.childrenCount) return go(path);
    memory.selected = path;
    show();
    const file = node.events?.select && (await socket.call("read", { path }).catch(() => undefined));
    emit("select", { path, id, meta, content: file?.content });
  };
  const item = (/** @type {Fields} */ entry) => {
    const detail = field(entry, props.descriptionField) ?? (entry.meta.size === undefined ? "" : `${entry.meta.size} B`);
    const label = labelOf(entry) + (entry.meta.childrenCount ? "/" : "");
    return button(`aup-item ${entry.path === memory.selected ? "selected" : ""}`, () => choose(entry), label, element("span", "faint", text(detail)));
  };
  const show = () => {
    const matching = entries.filter((entry) => labelOf(entry).toLowerCase().includes(filter.value.toLowerCase()));
    items.replaceChildren(...matching.slice(0, room).map(item));
    if (!matching.length) items.append(element("p", "faint", text(props.emptyText ?? "Nothing here.")));
    if (matching.length > room) items.append(button("aup-item faint", showMore, `${matching.length - room} more…`));
    if (memory.folder !== top) items.prepend(button("aup-item", () => go(memory.folder.replace(/\/[^/]*$/, "") || "/"), "../"));
  };
  const showMore = () => {
    room *= 2;
    show();
  };
  const load = async () => {
    entries = (await socket.call("list", { path: memory.folder, options: { limit: Number.MAX_SAFE_INTEGER } })).data;
    show();
  };
  filter.addEventListener("input", show);
  track(top, load);
  return element("div", "", filter, items);
}
