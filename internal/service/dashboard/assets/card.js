// One panel of a board: its title, its picture or headline, and whether it is live.
import { Problem } from "./api.js";
import { fill, h } from "./dom.js";
import { Headline, isHeadline } from "./headline.js";
import { chartIdentity } from "./history.js";
import { Panel } from "./panel.js";
import { whyNotLive } from "./stale.js";
import { addressOf, pictures, viewOf } from "./view.js";

const mostGroups = 8; // which is also enough cohorts for one to be a week old

/**
 * Returns the view that a board's panel stands for. A picture that the metric's page lacks is left to its default.
 * @param {BoardPanel} panel
 */
function viewIn({ picture = "", ...rest }) {
  return viewOf({ ...rest, picture: Object.hasOwn(pictures, picture) ? /** @type {import("./view.js").Picture} */ (picture) : "" });
}

/** @param {BoardPanel} panel */
export const titleOf = ({ title, metric, measure }) => title || (measure && measure !== metric ? `${metric} · ${measure}` : metric);

export class Card {
  #header = h("header");
  #body = h("div", { class: "card-body" });
  element = h("section", { class: "card board-card" }, this.#header, this.#body);
  /** @type {Panel | Headline | undefined} */
  #content;
  #contentKey = "";
  #replacing = new AbortController();

  /** @param {AbortSignal} signal */
  constructor(signal) {
    signal.addEventListener("abort", () => this.close(), { once: true });
  }

  close() {
    this.#replacing.abort();
  }

  /**
   * @param {BoardPanel} panel
   * @param {number | undefined} last the seconds of the board's range
   * @param {Metric | Unregistered | undefined} metric as it now stands
   * @param {Dataset | undefined} dataset
   */
  async update(panel, last, metric, dataset) {
    // A chart's axes keep the size of text that they began with, and a wall's changes with its window.
    const textSize = Math.round(parseFloat(getComputedStyle(document.body).fontSize));
    const key = JSON.stringify([viewIn(panel), panel.picture, last, textSize, metric && ("plan" in metric ? chartIdentity(metric) : metric.name)]);
    if (key !== this.#contentKey) {
      this.#contentKey = key;
      this.#makeContent(panel, last, metric, dataset);
    }
    const content = this.#content;
    const notLive = metric ? whyNotLive(metric) : "";
    this.element.classList.toggle("is-stale", notLive !== "");
    this.#showHeader(panel, last, notLive);
    if (!metric || !content) return;
    try {
      await content.update(metric);
    } catch (error) {
      // One panel that cannot be shown, such as of a group that its metric no longer has, must not stop the others.
      if (!(error instanceof Problem) || ![400, 404, 422].includes(error.status)) throw error;
      if (content === this.#content) this.#showInstead(`This cannot be shown: ${error.message}.`);
    }
    if (key === this.#contentKey) this.#showHeader(panel, last, notLive);
  }

  /**
   * @param {BoardPanel} panel
   * @param {number | undefined} last
   * @param {Metric | Unregistered | undefined} metric
   * @param {Dataset | undefined} dataset
   */
  #makeContent(panel, last, metric, dataset) {
    if (!metric) return this.#showInstead(`The metric ${panel.metric} has been deleted, and has no results.`);
    this.close();
    this.#replacing = new AbortController();
    this.#content = isHeadline(panel)
      ? new Headline(panel, last ?? 0, dataset)
      : new Panel(metric, viewIn(panel), last ? { last } : undefined, this.#replacing.signal, mostGroups);
    this.#body.replaceChildren(this.#content.element);
  }

  /** @param {string} words */
  #showInstead(words) {
    this.close();
    this.#content = undefined;
    this.#body.replaceChildren(h("p", { class: "muted" }, words));
  }

  /**
   * @param {BoardPanel} panel
   * @param {number | undefined} last
   * @param {string} notLive
   */
  #showHeader(panel, last, notLive) {
    // The measure's bare name adds nothing to a title.
    const subtitle = this.#content?.subtitle === panel.measure ? "" : this.#content?.subtitle;
    fill(this.#header,
      h("h2", {},
        h("a", { href: addressOf(viewIn(panel), last ? { last } : undefined) }, titleOf(panel)),
        notLive !== "" && h("span", { class: "badge is-stopped" }, `not live: ${notLive}`)),
      h("p", { class: "muted" }, subtitle));
  }
}
