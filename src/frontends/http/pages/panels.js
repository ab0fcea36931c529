// Beside the terminal: the tree of mounts, a file's preview, and what the overlays hold.

import { button, byId, element, failure } from "./dom.js";
import { request } from "./token.js";

/** @typedef {{name: string, folder: boolean, mount: string | null}} Entry */
/** @typedef {{letter: string, path: string, diff: string | null}} Change */

/** How many changes are shown unfolded. */
const UNFOLDED = 10;

export class Panels {
  /** @type {Set<string>} */
  expanded = new Set();
  chosen = "";
  /** @type {Map<string, number>} How many times each panel has begun to be drawn. */
  rounds = new Map();

  /** @param {import("./playground.js").Session} session */
  constructor(session) {
    this.session = session;
  }

  async refresh() {
    if (!this.rounds.size) this.expanded.add(this.session.cwd);
    await Promise.all([this.drawTree(), this.drawPreview(), this.draw("changes", () => this.changes())]);
  }

  /**
   * Fills a panel, unless a later drawing of it has begun meanwhile.
   * @param {string} id
   * @param {() => Promise<Node[]>} make
   */
  async draw(id, make) {
    const round = (this.rounds.get(id) ?? 0) + 1;
    this.rounds.set(id, round);
    const nodes = await make().catch((error) => [failure(error)]);
    if (this.rounds.get(id) === round) byId(id).replaceChildren(...nodes);
  }

  /**
   * @param {string} route
   * @param {string} path
   */
  async ask(route, path) {
    return (await this.session.send(`${route}?path=${encodeURIComponent(path)}`)).json();
  }

  async drawTree() {
    const focused = document.activeElement?.closest(".entry")?.getAttribute("title");
    await this.draw("tree", () => this.folder(""));
    if (document.activeElement !== document.body) return;
    [...byId("tree").querySelectorAll("button")].find((entry) => entry.title === focused)?.focus();
  }

  /**
   * @param {string} path
   * @returns {Promise<Node[]>}
   */
  async folder(path) {
    /** @type {{entries: Entry[], total: number}} */
    const { entries, total } = await this.ask("entries", path || "/");
    const rows = await Promise.all(entries.map((entry) => this.row(`${path}/${entry.name}`, entry)));
    return total > entries.length ? [...rows, element("div", "faint", `and ${total - entries.length} more`)] : rows;
  }

  /**
   * @param {string} path
   * @param {Entry} entry
   */
  async row(path, { name, folder, mount }) {
    const open = () => {
      if (!folder) this.chosen = path;
      else if (!this.expanded.delete(path)) this.expanded.add(path);
      return Promise.all([this.drawTree(), this.drawPreview()]);
    };
    const label = button(path === this.chosen ? "entry chosen" : "entry", open, element("span", "name", name));
    label.title = path;
    if (mount) label.append(element("span", "badge", mount));
    if (folder) label.ariaExpanded = String(this.expanded.has(path));
    if (label.ariaExpanded !== "true") return label;
    return element("div", "", label, element("div", "children", ...(await this.folder(path).catch((error) => [failure(error)]))));
  }

  async drawPreview() {
    if (!this.chosen) return;
    byId("previewed").textContent = this.chosen;
    await this.draw("preview", async () => {
      /** @type {{size: number | null, text: string | null, image: string | null, truncated: boolean}} */
      const { size, text, image, truncated } = await this.ask("preview", this.chosen);
      if (image) return [Object.assign(element("img"), { src: image, alt: this.chosen })];
      if (text === null) return [element("p", "faint", `Not text (${size ?? "?"} bytes).`)];
      return [element("pre", "", text), element("p", "faint", truncated ? "Only the start is shown." : "")];
    });
  }

  async changes() {
    /** @type {Change[]} */
    const changes = await (await request("/api/changes")).json();
    byId("count").textContent = changes.length ? String(changes.length) : "";
    if (!changes.length) return [element("p", "faint", "None. Writes to a cow mount wait here until they are applied.")];
    return changes.map(({ letter, path, diff }, index) => {
      const mark = element("span", { A: "c2", D: "c1" }[letter] ?? "c3", `${letter} `);
      const body = diff === null ? element("p", "faint", "No lines to show.") : drawDiff(diff);
      return Object.assign(element("details", "", element("summary", "", mark, path), body), { open: index < UNFOLDED });
    });
  }
}

/** @param {string} diff */
function drawDiff(diff) {
  const view = element("pre");
  // The first two lines only name the file.
  for (const line of diff.split("\n").slice(2, -1)) {
    view.append(element("div", { "+": "added", "-": "removed", "@": "faint" }[line.charAt(0)] ?? "", line));
  }
  return view;
}
