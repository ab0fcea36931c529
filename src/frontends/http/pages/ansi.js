// A terminal's colour codes, as classes. Every other escape sequence is dropped.

import { element } from "./dom.js";

// eslint-disable-next-line no-control-regex -- these are what it looks for
const SEQUENCE = /\x1b(?:\[([0-9;?]*)([@-~])|\][^\x07\x1b]*(?:\x07|\x1b\\))/g;

export class Painter {
  colour = "";
  bold = false;

  /**
   * @param {string} text
   * @param {string} className
   */
  paint(text, className) {
    const painted = element("span", className);
    const add = (/** @type {string} */ plain) => {
      if (plain) painted.append(element("span", `${this.colour}${this.bold ? " bold" : ""}`, plain));
    };
    let start = 0;
    for (const match of text.matchAll(SEQUENCE)) {
      add(text.slice(start, match.index));
      start = match.index + match[0].length;
      if (match[2] === "m") this.apply((match[1] ?? "").split(";").map(Number));
    }
    add(text.slice(start));
    return painted;
  }

  /** @param {number[]} codes */
  apply(codes) {
    for (const code of codes) {
      // What follows these is a colour's number, and no code.
      if (code === 38 || code === 48) return;
      if (code === 0 || code === 39) this.colour = "";
      if (code === 0 || code === 1 || code === 22) this.bold = code === 1;
      if ((code >= 30 && code <= 37) || (code >= 90 && code <= 97)) this.colour = `c${code % 10}`;
    }
  }
}
