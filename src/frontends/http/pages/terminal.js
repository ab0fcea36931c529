// The terminal: a line editor with history and completion, above which each call's output arrives.

import { Painter } from "./ansi.js";
import { button, byId, element, failure } from "./dom.js";

/** @typedef {{replaces: string, text: string, label: string, description: string, ends_word: boolean}} Completion */
/** @typedef {{stdout?: string, stderr?: string, exit_code?: number, cwd?: string}} Line */

/** Characters of one call's output that stay on the page. */
const MAX_SHOWN = 200_000;
const MAX_CALLS = 200;
const MAX_HISTORY = 500;

/**
 * The lines of JSON in a response, as many at a time as have come.
 * @param {Response} response
 * @returns {AsyncGenerator<Line[]>}
 */
async function* batches(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk; (chunk = await reader?.read()) && !chunk.done; ) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop() ?? "";
    yield lines.map((line) => JSON.parse(line));
  }
}

/** The end of one call's output. */
class Output {
  view = element("pre");
  notice = Object.assign(element("div", "faint", "… earlier output is not shown"), { hidden: true });
  painter = new Painter();
  shown = 0;

  /**
   * @param {string} text
   * @param {string} channel
   */
  add(text, channel) {
    const painted = this.view.appendChild(this.painter.paint(text, channel));
    this.shown += painted.textContent?.length ?? 0;
    for (let first; this.shown > MAX_SHOWN && (first = this.view.firstChild) && first !== painted; first.remove()) {
      this.shown -= first.textContent?.length ?? 0;
      this.notice.hidden = false;
    }
  }
}

export class Terminal {
  view = byId("terminal");
  log = byId("log");
  menu = byId("menu");
  input = /** @type {HTMLTextAreaElement} */ (byId("input"));
  /** @type {string[]} */
  history = JSON.parse(sessionStorage.getItem("history") ?? "[]");
  position = this.history.length;
  draft = "";
  /** The calls that have been entered, which run in order. */
  queue = Promise.resolve();
  isRunning = false;

  /**
   * @param {import("./playground.js").Session} session
   * @param {() => void} onIdle
   */
  constructor(session, onIdle) {
    this.session = session;
    this.onIdle = onIdle;
    this.input.addEventListener("keydown", (event) => {
      if (!event.isComposing && this.press(event)) event.preventDefault();
    });
    this.input.addEventListener("input", () => this.edited());
    this.view.addEventListener("click", () => {
      if (getSelection()?.isCollapsed) this.input.focus({ preventScroll: true });
    });
  }

  async start() {
    this.say("A bash shell on the mounts. Try `explain`, `ls` or `help`.");
    this.queue = this.session.open().catch((error) => this.log.append(failure(error)));
    await this.queue;
    this.rest();
  }

  /** @param {string} text */
  say(text) {
    this.log.append(element("div", "call faint", text));
  }

  rest() {
    this.view.classList.toggle("running", (this.isRunning = false));
    byId("prompt").textContent = `${this.session.cwd} ❯`;
    this.view.scrollTop = this.view.scrollHeight;
    this.onIdle();
  }

  edited() {
    this.menu.replaceChildren();
    this.input.style.height = "0";
    this.input.style.height = `${this.input.scrollHeight}px`;
  }

  /** @param {string} text */
  setLine(text) {
    this.input.value = text;
    this.edited();
  }

  /**
   * Acts on a key, and says whether it was one of the editor's.
   * @param {KeyboardEvent} event
   */
  press({ key, ctrlKey, shiftKey }) {
    const { value, selectionStart, selectionEnd } = this.input;
    if (key === "Enter" && !shiftKey) this.enter(value);
    // On an empty line Tab moves on, so that the keyboard is never trapped.
    else if (key === "Tab" && !shiftKey && value) this.complete().catch((error) => this.menu.replaceChildren(failure(error)));
    else if (key === "ArrowUp" && !value.slice(0, selectionStart).includes("\n")) this.recall(-1);
    else if (key === "ArrowDown" && !value.slice(selectionEnd).includes("\n")) this.recall(1);
    else if (key === "Escape") this.menu.replaceChildren();
    else if (ctrlKey && key === "l") this.log.replaceChildren();
    else if (ctrlKey && key === "c" && selectionStart === selectionEnd) this.interrupt();
    else return false;
    return true;
  }

  interrupt() {
    this.setLine("");
    if (this.isRunning) this.session.send("cancel", {}).catch((error) => this.log.append(failure(error)));
  }

  /** @param {number} step */
  recall(step) {
    if (this.position === this.history.length) this.draft = this.input.value;
    this.position = Math.max(0, Math.min(this.history.length, this.position + step));
    this.setLine(this.history[this.position] ?? this.draft);
  }

  /** @param {string} command */
  enter(command) {
    this.setLine("");
    if (!command.trim()) return;
    if (command !== this.history.at(-1)) this.history = [...this.history, command].slice(-MAX_HISTORY);
    this.position = this.history.length;
    sessionStorage.setItem("history", JSON.stringify(this.history));
    this.queue = this.queue.then(() => (command.trim() === "clear" ? this.log.replaceChildren() : this.run(command)));
  }

  /** @param {string} command */
  async run(command) {
    const [output, status, began] = [new Output(), element("span", "status"), performance.now()];
    const line = element("div", "line", element("span", "prompt", `${this.session.cwd} ❯`), element("span", "", command), status);
    const call = this.log.appendChild(element("div", "call", line, output.notice, output.view));
    if (this.log.childElementCount > MAX_CALLS) this.log.firstElementChild?.remove();
    this.view.classList.toggle("running", (this.isRunning = true));
    try {
      for await (const lines of batches(await this.session.send("exec", { command }, "application/x-ndjson"))) {
        const isAtEnd = this.view.scrollHeight - this.view.scrollTop < this.view.clientHeight + 80;
        for (const { stdout, stderr, exit_code: code, cwd } of lines) {
          if (stdout) output.add(stdout, "stdout");
          if (stderr) output.add(stderr, "stderr");
          if (cwd === undefined) continue;
          this.session.cwd = cwd;
          status.textContent = code ? `exit ${code}` : `${Math.round(performance.now() - began)} ms`;
          status.classList.toggle("failure", code !== 0);
        }
        if (isAtEnd) this.view.scrollTop = this.view.scrollHeight;
        // A flood of output must leave room for Ctrl-C.
        await new Promise((resolve) => setTimeout(resolve));
      }
    } catch (error) {
      call.append(failure(error));
    }
    this.rest();
  }

  async complete() {
    const before = () => this.input.value.slice(0, this.input.selectionStart);
    const line = before();
    /** @type {Completion[]} */
    const found = await (await this.session.send("complete", { line })).json();
    const [first] = found;
    if (!first || before() !== line) return;
    let end = line.length;
    const put = (/** @type {string} */ text) => {
      const start = line.length - first.replaces.length;
      this.input.setRangeText(text, start, end, "end");
      end = start + text.length;
      this.edited();
    };
    const choose = (/** @type {Completion} */ { text, ends_word }) => put(ends_word ? `${text} ` : text);
    if (found.length === 1) return choose(first);
    const shared = [...first.text];
    while (!found.every(({ text }) => text.startsWith(shared.join("")))) shared.pop();
    if (shared.join("").length > first.replaces.length) put(shared.join(""));
    const choices = found.map((one) => button("", () => choose(one), one.label, element("span", "faint", ` ${one.description}`)));
    this.menu.replaceChildren(...choices);
    this.view.scrollTop = this.view.scrollHeight;
  }
}
