// A board's cards, laid out in rows and kept up to date.
import { call, listDatasets, listMetrics } from "./api.js";
import { Card } from "./card.js";
import { h } from "./dom.js";
import { isHeadline } from "./headline.js";
import { OverdueWarning } from "./stale.js";

/** The twelfths of a row that each size takes. */
const widths = { small: 3, medium: 4, large: 6, full: 12 };

/** @param {BoardPanel} panel */
export const sizeOf = (panel) => panel.size ?? (isHeadline(panel) ? "small" : "large");

/**
 * Returns the panels in rows, in their order. Those of a row that is not full grow to fill it.
 * @param {BoardPanel[]} panels
 */
function rowsOf(panels) {
  /** @type {BoardPanel[][]} */
  const rows = [];
  let room = 0;
  for (const panel of panels) {
    const width = widths[sizeOf(panel)];
    if (width > room) {
      rows.push([]);
      room = widths.full;
    }
    rows[rows.length - 1].push(panel);
    room -= width;
  }
  return rows;
}

export class Grid {
  element = h("div", { class: "board" });
  warning = new OverdueWarning();
  /** @type {Metric[]} */
  metrics = [];
  /** @type {Unregistered[]} those with results, whether or not they are registered */
  released = [];
  /** @type {Dataset[]} */
  datasets = [];
  /**
   * A card lasts as long as its panel's object, so that moving or retitling it reads nothing again.
   * @type {Map<BoardPanel, Card>}
   */
  cards = new Map();
  #arrangement = "";
  #registered = /** @type {string | undefined} */ (undefined);

  /** @param {AbortSignal} signal */
  constructor(signal) {
    this.signal = signal;
  }

  /** Fetches the metrics as they now stand. */
  async refresh() {
    this.metrics = await listMetrics();
    // The datasets and the past results matter anew only when the registered metrics change.
    const registered = this.metrics.map(({ name }) => name).join();
    if (registered === this.#registered) return;
    this.datasets = await listDatasets();
    this.released = (await call("GET results")).metrics;
    this.#registered = registered;
  }

  /**
   * Lays the cards out at once, and returns when they are up to date.
   * @param {Layout} layout
   */
  async show({ panels, last }) {
    if (this.signal.aborted) return;
    this.#arrange(panels);
    this.warning.update(this.metrics.filter(({ name }) => panels.some(({ metric }) => metric === name)), this.datasets);
    await Promise.all(panels.map((panel) => {
      const metric = [...this.metrics, ...this.released].find(({ name }) => name === panel.metric);
      const dataset = this.datasets.find(({ name }) => name === metric?.dataset);
      return this.cards.get(panel)?.update(panel, last, metric, dataset);
    }));
  }

  /** @param {BoardPanel[]} panels */
  #arrange(panels) {
    const before = [...this.cards.keys()];
    const arrangement = panels.map((panel) => `${sizeOf(panel)} ${isHeadline(panel)}`).join();
    if (arrangement === this.#arrangement && panels.every((panel, i) => panel === before[i])) return;
    this.#arrangement = arrangement;
    for (const [panel, card] of this.cards) {
      if (!panels.includes(panel)) card.close();
    }
    this.cards = new Map(panels.map((panel) => [panel, this.cards.get(panel) ?? new Card(this.signal)]));
    for (const [panel, { element }] of this.cards) {
      element.dataset.size = sizeOf(panel);
      element.classList.toggle("is-headline", isHeadline(panel));
    }
    this.element.replaceChildren(...rowsOf(panels).map((row) =>
      h("div", { class: "board-row" }, row.map((panel) => this.cards.get(panel)?.element))));
  }
}
