// The page of one metric: a panel, and the controls that choose its view. The address holds all that they choose.
import { heading, planAndVersions, takeover } from "./about.js";
import { addToBoard } from "./addtoboard.js";
import { explain, request } from "./api.js";
import { saveCSV } from "./csv.js";
import { fill, h } from "./dom.js";
import { Panel } from "./panel.js";
import { Toolbar } from "./toolbar.js";
import { addressOf, addressParameters, readRange, readView } from "./view.js";

/** @typedef {import("./toolbar.js").State} State */

export class Explorer {
  #heading = h("header", { class: "heading" });
  #takeover = h("p", { class: "notice" });
  #problem = h("p", { class: "problem", role: "alert" });
  #toolbar = new Toolbar((state) => this.#go(state));
  #title = h("h2");
  #picture = h("div", { class: "stack" });
  #groups = h("div", { class: "card" });
  #about = h("div", { class: "stack" });
  #details;
  /** Aborted when the panel gives way to another. */
  #replacing = new AbortController();
  #page;
  #metric;
  /** @type {State} */
  #state;
  #panel;

  /**
   * @param {Page} page
   * @param {Metric | Unregistered} metric
   */
  constructor(page, metric) {
    this.#page = page;
    this.#metric = metric;
    const parameters = addressParameters();
    this.#state = { view: readView(metric.name, parameters), range: readRange(parameters), showsTotal: parameters.get("total") !== "hidden" };
    this.#panel = this.#newPanel();
    const download = h("button", { click: () => this.#attempt(() => this.#download()) }, "Download CSV");
    const add = page.me.role !== "viewer" && addToBoard(() => ({ view: this.#state.view, range: this.#panel.source.range }));
    this.#details = h("details", { class: "card" },
      h("summary", {}, page.me.role === "viewer" ? "Versions" : "The plan and its versions"),
      this.#about);
    this.parts = [
      this.#heading,
      this.#takeover,
      this.#problem,
      h("div", { class: "card stack explorer" }, this.#toolbar.element, h("div", { class: "row picture-title" }, this.#title, add, download), this.#picture),
      this.#groups,
      this.#details,
    ];
  }

  close() {
    this.#replacing.abort();
  }

  #newPanel() {
    const { view, range, showsTotal } = this.#state;
    const panel = new Panel(this.#metric, view, range, AbortSignal.any([this.#page.signal, this.#replacing.signal]));
    panel.showsTotal = showsTotal;
    this.#picture.replaceChildren(panel.element, panel.trust);
    this.#groups.replaceChildren(h("h2", {}, "Top groups"), panel.groups);
    return panel;
  }

  /**
   * Adding to the browser's history keeps the page, and the focus. Going back makes the page anew from its address.
   * @param {State} state
   */
  #go(state) {
    const address = addressOf(state.view, state.range);
    history.pushState(null, "", state.showsTotal ? address : `${address}${address.includes("?") ? "&" : "?"}total=hidden`);
    this.#state = state;
    this.#replacing.abort();
    this.#replacing = new AbortController();
    this.#panel = this.#newPanel();
    this.#attempt(() => this.update(this.#metric));
  }

  /** @param {() => Promise<unknown>} action */
  async #attempt(action) {
    this.#problem.textContent = await action().then(() => "", explain);
  }

  async #download() {
    const { source } = this.#panel;
    if (!source.history) await this.#panel.update();
    saveCSV(this.#metric.name, await source.rows(), source.outline.zone);
  }

  /** @param {Metric | Unregistered} metric as it now stands */
  async update(metric) {
    const { me } = this.#page;
    const panel = this.#panel;
    this.#metric = metric;
    fill(this.#heading, heading(metric, me, (route) => this.#attempt(() => request(route))));
    await panel.update(metric);
    if (panel !== this.#panel) return;
    this.#toolbar.show(this.#state, panel.source);
    fill(this.#title, panel.subtitle);
    fill(this.#takeover, "plan" in metric && takeover(metric, me, panel.source.outline.zone));
    this.#details.hidden = !("plan" in metric);
    if ("plan" in metric) fill(this.#about, planAndVersions(metric, me, panel.source.outline.zone));
  }
}
