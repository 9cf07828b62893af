// The part of the form that reads the archive: a metric's history, or one paid question.
import { now } from "./api.js";
import { h, labelled } from "./dom.js";
import { refusal } from "./mistakes.js";
import { section } from "./parts.js";
import { wallClock, zoneName } from "./times.js";

/** @param {string} zone */
export const aWeekAgo = (zone) => wallClock(now - 7 * 86400, zone).slice(0, 10);

export class Past {
  #once = h("input", { type: "checkbox", name: "once" });
  #from = h("input", { placeholder: "2026-03-01", autocomplete: "off" });
  #to = h("input", { name: "to", placeholder: "now", autocomplete: "off" });
  #until = labelled("To", this.#to, "Not included");
  #zone = h("small");
  element = section("What about the past?",
    h("div", { class: "choices" }, h("label", {}, this.#once, "Ask once, and register nothing")),
    h("div", { class: "row top" },
      labelled("From", this.#from, "Each period since then is read from the archive, and paid for."),
      this.#until),
    this.#zone);

  /** @param {{once?: boolean, from?: string, to?: string}} start */
  constructor({ once = false, from = "", to = "" }) {
    this.#once.checked = once;
    this.#from.value = from;
    this.#to.value = to;
  }

  /** @param {Dataset | undefined} dataset or undefined if there is no past to read */
  show(dataset) {
    this.element.hidden = !dataset?.archive;
    this.#until.hidden = !this.isOnce();
    this.#from.name = this.isOnce() ? "from" : "backfill_from";
    this.#zone.textContent = dataset ? `Dates and times are in ${zoneName(dataset.zone)}, the dataset's zone.` : "";
  }

  isOnce() {
    return this.#once.checked && !this.element.hidden;
  }

  /**
   * Returns what it adds to a definition. While it is hidden that is nothing, whatever its fields hold.
   * @returns {QueryRequest}
   */
  settings() {
    if (this.element.hidden) return {};
    const from = this.#from.value.trim() || undefined;
    if (!this.isOnce()) return { backfill_from: from };
    if (!from) throw refusal("from", "Say where the question starts, such as 2026-03-01.");
    return { from, to: this.#to.value.trim() || undefined };
  }
}
