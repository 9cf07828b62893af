// Building elements. Text is only ever added as text nodes, so a label cannot become markup.

/** @typedef {Node | string | false | undefined} Child */

/**
 * Makes an element. A function is added as a listener, and false or undefined is left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean | undefined | EventListener>} attributes
 * @param {(Child | Child[])[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...present(children));
  return element;
}

/** @param {(Child | Child[])[]} children */
const present = (children) => children.flat().filter((child) => child !== false && child !== undefined);

/**
 * Replaces an element's children, unless they would be the same: a refresh must
 * not take away the focus or a selection.
 * @param {HTMLElement} parent
 * @param {(Child | Child[])[]} children
 */
export function fill(parent, ...children) {
  const next = /** @type {HTMLElement} */ (parent.cloneNode());
  next.append(...present(children));
  if (next.isEqualNode(parent)) return;
  const focusable = () => /** @type {HTMLElement[]} */ ([...parent.querySelectorAll("a, button, summary")]);
  const focused = focusable().findIndex((element) => element === document.activeElement);
  parent.replaceChildren(...next.childNodes);
  focusable()[focused]?.focus();
}

/**
 * @param {string[][]} options each a value, and optionally its words
 * @param {string | undefined} value
 * @param {Parameters<typeof h>[1]} attributes
 */
export function select(options, value, attributes = {}) {
  return h("select", attributes, options.map(([v, words = v]) => h("option", { value: v, selected: v === value }, words)));
}

/**
 * @param {string} words
 * @param {HTMLElement} control
 * @param {string} [hint]
 */
export function labelled(words, control, hint) {
  return h("label", { class: "field" }, h("span", {}, words), control, hint !== undefined && h("small", {}, hint));
}

/**
 * @param {string} caption
 * @param {string[]} header
 * @param {Child[][]} rows
 * @param {number} firstNumber the first of the columns that hold numbers
 */
export function table(caption, header, rows, firstNumber = header.length) {
  /** @param {number} i */
  const kind = (i) => ({ class: i >= firstNumber && "number" });
  return h("div", { class: "scrolls" }, h("table", {},
    h("caption", {}, caption),
    h("thead", {}, h("tr", {}, header.map((name, i) => h("th", { scope: "col", ...kind(i) }, name)))),
    h("tbody", {}, rows.map((row) => h("tr", {}, row.map((cell, i) => h("td", kind(i), cell)))))));
}

/**
 * @param {string} words
 * @param {string} value
 */
export const tile = (words, value) => h("div", { class: "tile" }, h("strong", {}, value), h("span", {}, words));

/** @param {string} state */
export const badge = (state, words = state) => h("span", { class: `badge is-${state}` }, words);

/** @param {number} x */
export const number = (x) => x.toLocaleString(undefined, Math.abs(x) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 });

/** @param {number} share of a budget, from 0 to 1 */
export const percent = (share) => `${number(100 * share)}%`;

/** @param {string | number} time in RFC 3339, or in Unix seconds */
export function when(time) {
  return new Date(typeof time === "number" ? time * 1000 : time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

/** @param {string} time */
export const seconds = (time) => Date.parse(time) / 1000;
