// Parts that the pages for asking and for admins share.
import { explain } from "./api.js";
import { h, seconds } from "./dom.js";
import { moment, zoneName } from "./times.js";

/**
 * @param {string} label
 * @param {string[][]} links each an address and its words
 * @param {string} current the address of the page that shows
 */
export function tabs(label, links, current) {
  return h("nav", { class: "tabs", "aria-label": label },
    links.map(([href, words]) => h("a", { href, "aria-current": href === current && "page" }, words)));
}

/** @param {string} current */
export function askingTabs(current) {
  return tabs("Ways to ask", [["#/ask", "Form"], ["#/sql", "SQL"], ["#/answers", "Past answers"]], current);
}

/**
 * @param {string} title
 * @param {string} note
 * @param {import("./dom.js").Child[]} actions
 */
export function heading(title, note, ...actions) {
  return h("header", { class: "heading" },
    h("div", {}, h("h1", {}, title), h("p", { class: "muted" }, note)),
    actions.some(Boolean) && h("div", { class: "row" }, actions));
}

/**
 * @param {string} title
 * @param {(import("./dom.js").Child | import("./dom.js").Child[])[]} children
 */
export const section = (title, ...children) => h("section", { class: "card stack" }, h("h2", {}, title), ...children);

/** Does what a user asks for, one thing at a time, and says why if it fails. */
export class Attempts {
  element = h("p", { class: "problem", role: "alert" });
  #isBusy = false;

  /**
   * Returns a listener that does an action.
   * @param {() => Promise<unknown>} action
   */
  of = (action) => async (/** @type {Event | undefined} */ event = undefined) => {
    event?.preventDefault();
    if (this.#isBusy) return;
    this.#isBusy = true;
    this.element.textContent = await action().then(() => "", explain);
    this.#isBusy = false;
    if (this.element.textContent) this.element.scrollIntoView({ block: "nearest" });
  };
}

/**
 * Returns what is filled in on a form.
 * @param {HTMLFormElement} form
 */
export function filledIn(form) {
  const entries = [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]);
  return /** @type {Record<string, string>} */ (Object.fromEntries(entries.filter(([, value]) => value)));
}

/**
 * @param {string} name of the file
 * @param {Blob} content
 */
export function download(name, content) {
  const href = URL.createObjectURL(content);
  h("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/**
 * @param {string} time in RFC 3339
 * @param {string} zone
 */
export const namedMoment = (time, zone) => `${moment(seconds(time), zone)} ${zoneName(zone)}`;

/** What belongs to no dataset, such as a token, is dated in this zone. */
export const browserZone = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** @param {string} time in RFC 3339 */
export const localMoment = (time) => h("time", { datetime: time }, moment(seconds(time), browserZone));

export const inLocalTime = `Times are in ${zoneName(browserZone)}.`;

/**
 * @param {number} n
 * @param {string} one
 */
export const counted = (n, one, many = `${one}s`) => `${n.toLocaleString()} ${n === 1 ? one : many}`;
