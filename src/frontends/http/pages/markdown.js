// Enough Markdown for a page's text: headings, lists, fenced code, emphasis and links. Markup in it stays text.

import { element, safeLink } from "./dom.js";

const INLINE = /`([^`]+)`|\*\*([^*]+)\*\*|\*([^*\s][^*]*)\*|\[([^[\]]+)\]\(([^()\s]+)\)/g;
const ITEM = /^\s*(?:[-*+]|(\d+)\.)\s+(.*)/;
const HEADINGS = /** @type {const} */ (["h1", "h2", "h3", "h4", "h5", "h6"]);

/** @param {string} line */
function inline(line) {
  /** @type {(Node | string)[]} */
  const parts = [];
  let start = 0;
  for (const { 0: whole, 1: code, 2: strong, 3: emphasis, 4: label = "", 5: address, index } of line.matchAll(INLINE)) {
    const href = safeLink(address);
    parts.push(line.slice(start, index));
    if (code) parts.push(element("code", "", code));
    else if (strong) parts.push(element("strong", "", strong));
    else if (emphasis) parts.push(element("em", "", emphasis));
    else parts.push(href ? Object.assign(element("a", "", label), { href }) : label);
    start = index + whole.length;
  }
  return [...parts, line.slice(start)];
}

/** @param {string} source */
export function drawMarkdown(source) {
  /** @type {HTMLElement[]} */
  const blocks = [];
  /** @type {HTMLElement | undefined} The block that the next line may continue. */
  let open;
  const within = (/** @type {"p" | "ul" | "ol" | "pre"} */ tag) => {
    if (open?.localName !== tag) blocks.push((open = element(tag)));
    return open;
  };
  for (const line of source.split("\n")) {
    const [, marks = "", title] = /^(#{1,6})\s+(.*)/.exec(line) ?? [];
    const [, number, item] = ITEM.exec(line) ?? [];
    if (line.startsWith("```")) open = open?.localName === "pre" ? undefined : within("pre");
    else if (open?.localName === "pre") open.append(`${line}\n`);
    else if (item !== undefined) within(number ? "ol" : "ul").append(element("li", "", ...inline(item)));
    else if (title === undefined && line.trim()) within("p").append(...inline(line), " ");
    else {
      if (title) blocks.push(element(HEADINGS[marks.length - 1] ?? "h6", "", ...inline(title)));
      open = undefined;
    }
  }
  return blocks;
}
