// A box for SQL. A plain textarea takes the typing, and a copy of its text that lies
// behind it has the colours and the mark of a mistake.
import { h } from "./dom.js";

const keywords = "select|from|where|group|order|by|having|limit|offset|as|and|or|not|in|is|null|like|ilike|between|distinct|" +
  "filter|within|case|when|then|else|end|asc|desc|interval|true|false";

const tokens = new RegExp(`(?<comment>--.*)|(?<text>'[^']*'?)|"[^"]*"?|(?<keyword>\\b(?:${keywords})\\b)|[\\p{L}\\p{N}_]+|\\s+|[^]`, "giu");

export class SQLEditor {
  input = h("textarea", { name: "sql", "aria-label": "SQL", spellcheck: "false", autocapitalize: "off", autocomplete: "off" });
  #copy = h("pre", { "aria-hidden": "true" });
  #message = h("p", { id: "sql-mistake", class: "problem", role: "status" });
  element = h("div", { class: "stack" }, h("div", { class: "editor code" }, this.#copy, this.input), this.#message);

  /** @param {string} text */
  constructor(text) {
    this.input.addEventListener("input", () => this.#draw());
    this.set(text);
  }

  /** @param {string} text */
  set(text) {
    this.input.value = text;
    this.#draw();
  }

  /** @param {string} text which takes the place of the selection */
  insert(text) {
    this.input.setRangeText(text, this.input.selectionStart, this.input.selectionEnd, "end");
    this.input.focus();
    this.input.dispatchEvent(new Event("input", { bubbles: true }));
  }

  /**
   * Shows a mistake, under the word at which the service found it, or else takes the last away.
   * @param {string} [message] such as: line 2, column 5, at "FORM shop": syntax error
   */
  point(message = "") {
    const [, line, column, problem] = message.match(/^line (\d+), column (\d+), at (?:the end|"(?:[^"\\]|\\.)*"): ([^]*)/) ?? [];
    const at = line ? this.#offsetOf(Number(line), Number(column)) : undefined;
    this.#draw(at);
    this.input.setAttribute("aria-invalid", String(message !== ""));
    this.input.setAttribute("aria-errormessage", this.#message.id);
    if (at === undefined) {
      this.#message.textContent = message;
      return;
    }
    const goThere = () => {
      this.input.focus();
      this.input.setSelectionRange(at, at);
    };
    this.#message.replaceChildren(h("button", { type: "button", class: "link", click: goThere }, `Line ${line}, column ${column}`), `: ${problem}`);
  }

  /**
   * The service counts both from 1, and a column in characters, of which one may be two units here.
   * @param {number} line
   * @param {number} column
   */
  #offsetOf(line, column) {
    const lines = this.input.value.split("\n");
    const before = [...lines[line - 1] ?? ""].slice(0, column - 1).join("");
    return [...lines.slice(0, line - 1), before].join("\n").length;
  }

  /** @param {number} [mistakeAt] */
  #draw(mistakeAt = -1) {
    // The space gives a last, empty line its height, and a mistake at the end something to mark.
    const pieces = [...`${this.input.value} `.matchAll(tokens)].map(({ 0: text, index, groups = {} }) => {
      if (index <= mistakeAt && mistakeAt < index + text.length) return h("mark", {}, text);
      const kind = Object.keys(groups).find((name) => groups[name]);
      return kind ? h("span", { class: `is-${kind}` }, text) : text;
    });
    this.#copy.replaceChildren(...pieces);
  }
}
