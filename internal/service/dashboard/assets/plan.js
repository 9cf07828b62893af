// The plan beside a form or a statement, and the button that acts on it.
import { call, explain, Problem, sleep } from "./api.js";
import { badge, fill, h, number, percent, tile } from "./dom.js";
import { mistakeIn, refusal } from "./mistakes.js";
import { ask, keptLink, register } from "./spend.js";

/**
 * @typedef {object} Editor what a plan is of
 * @property {() => boolean} isOnce whether it stands for a query, and not a metric
 * @property {() => QueryRequest} request which throws a refusal if something is left blank
 * @property {(mistake?: import("./mistakes.js").Mistake) => HTMLElement | undefined} point shows a mistake where it is
 */

export class PlanPane {
  #plan = h("div", { class: "stack", "aria-live": "polite" }, h("p", { class: "muted" }, "Working it out…"));
  #button = h("button", { class: "primary" });
  element = h("aside", { class: "card stack plan" }, h("h2", {}, "The plan"), this.#plan, this.#button);
  /** Counts the changes, so that the plan for an earlier one is not shown. */
  #changes = 0;
  #isSubmitting = false;

  /**
   * @param {Editor} editor
   * @param {AbortSignal} signal
   */
  constructor(editor, signal) {
    this.editor = editor;
    this.signal = signal;
  }

  /** Plans again once the typing has stopped, and goes on trying for as long as the service cannot answer. */
  async update() {
    this.#button.textContent = this.editor.isOnce() ? "Ask" : "Register";
    // Pressing it gets a plan of its own, so it need not wait for this one. Nor would Enter work while it did.
    this.#button.disabled = false;
    this.#changes++;
    const change = this.#changes;
    const isCurrent = () => change === this.#changes && !this.signal.aborted;
    await sleep(200);
    while (isCurrent()) {
      const quote = await this.#quote().catch((error) => error);
      if (!isCurrent()) return;
      if (!(quote instanceof Error)) return this.#showPlan(quote);
      const willPass = !(quote instanceof Problem) || quote.status >= 500 || quote.status === 429;
      this.#showProblem(quote, willPass ? " Trying again…" : "");
      if (!willPass) return;
      await sleep(1000);
    }
  }

  /** @returns {Promise<Quote>} */
  async #quote() {
    const request = this.editor.request();
    return this.editor.isOnce() ? call("POST queries/plan", request) : call("POST plan", { ...request, name: request.name || "unnamed" });
  }

  /** @param {Event} event */
  async submit(event) {
    event.preventDefault();
    if (this.#isSubmitting) return;
    this.#isSubmitting = true;
    try {
      const request = this.editor.request();
      if (this.editor.isOnce()) await ask(request);
      else if (request.name) await register(request);
      else throw refusal("name", "Give it a name, such as daily_sales.");
    } catch (error) {
      this.#changes++; // or a plan that is on its way would take the message away
      this.#showProblem(error)?.focus();
    }
    this.#isSubmitting = false;
  }

  /** @param {Quote} quote */
  #showPlan(quote) {
    this.editor.point();
    this.#button.disabled = !quote.fits;
    const errors = quote.measures.map(({ name, kind, margin, learned }) => {
      const error = kind === "quantile" ? `±${number(100 * margin)}% in rank` : `±${number(margin)}`;
      return tile(`error on ${name}${learned ? ", times its learned bound" : ""}`, error);
    });
    fill(this.#plan,
      quote.kept && h("div", { class: "notice stack" }, h("p", {}, "You have asked this before."), keptLink(quote.kept)),
      h("div", { class: "tiles" },
        quote.history && tile("epsilon for the past", number(quote.history.epsilon)),
        !this.editor.isOnce() && this.#price(quote),
        tile("people for a group to show", quote.threshold ? number(quote.reliable) : "any"),
        errors),
      h("p", {}, quote.fits ? badge("closed", "fits") : badge("open", "refused"), " ", quote.refusal ?? quote.left),
      h("ul", {}, quote.words.map((line) => h("li", {}, line))));
  }

  /**
   * Gives the price in the terms that it was typed in.
   * @param {Quote} quote
   */
  #price({ epsilon, epsilon_per_period: perPeriod, share, rho }) {
    const each = perPeriod ? "each period" : "each window";
    if (this.editor.request().epsilon && !rho) return tile(`epsilon ${each}`, number(perPeriod ?? epsilon));
    return tile(`of the budget ${each}`, percent(share));
  }

  /**
   * Returns the control that is at fault, if one is.
   * @param {unknown} error
   */
  #showProblem(error, more = "") {
    const mistake = mistakeIn(error);
    const control = this.editor.point(mistake);
    const where = mistake?.setting ? `${mistake.setting}: ` : "";
    this.#plan.replaceChildren(control
      ? h("p", {}, "There is no plan yet. ", h("button", { type: "button", class: "link", click: () => control.focus() }, "Go to the mistake"))
      : h("p", { class: "problem" }, where, mistake?.message ?? explain(error), more));
    return control;
  }
}
