// Each dataset's ledger: who holds it, how fast it burns, and the breaker.
import { call, keepUpToDate, listDatasets } from "./api.js";
import { budgetControls } from "./budget-controls.js";
import { PlainBudget } from "./budget-plain.js";
import { drawBurnDown, forecastWords } from "./burndown.js";
import { badge, fill, h, number, percent, tile } from "./dom.js";
import { holdings, ownShare, upcoming } from "./holdings.js";
import { meter, periodMeter, shareMeter } from "./meter.js";
import { namedMoment } from "./parts.js";
import { Plot } from "./plot.js";

/** @param {Page} page */
export async function budgetPage(page) {
  const views = (await listDatasets()).map((dataset) => page.me.role === "viewer" ? new PlainBudget(dataset) : new BudgetView(page, dataset));
  if (page.signal.aborted) return;
  page.main.append(h("div", { class: "stack" }, views.map((view) => view.element)));
  keepUpToDate(page.signal, async () => {
    await Promise.all(views.map(async (view) => view.show(await call(`GET datasets/${view.dataset.name}/budget`))));
  });
}

class BudgetView {
  heading = h("div");
  own = h("div", { class: "stack" });
  shares = h("div", { class: "card" });
  forecast = h("p", { class: "muted" });
  holders = h("div", { class: "columns" });
  later = h("div", { class: "columns" });

  /**
   * @param {Page} page
   * @param {Dataset} dataset
   */
  constructor({ me, signal }, dataset) {
    this.me = me;
    this.dataset = dataset;
    this.plot = new Plot(h("div", { class: "plot short", role: "img", "aria-label": "Burn-down of the lifetime budget" }), signal);
    this.element = h("section", { class: "stack" },
      h("header", { class: "heading" }, this.heading),
      me.role === "analyst" && this.own,
      h("div", { class: "columns" }, this.shares, h("div", { class: "card" }, h("h2", {}, "Burn-down"), this.forecast, this.plot.box)),
      this.later,
      this.holders,
      me.role === "admin" && budgetControls(dataset, (budget) => this.show(budget)));
  }

  /** @param {Budget} b */
  show(b) {
    const { period, lifetime_epsilon: limit, lifetime_epsilon_spent: spent, lifetime_epsilon_left: left = 0, lifetime_share_left: shareLeft } = b;
    fill(this.heading, h("h1", {}, b.dataset, " ", badge(b.breaker, `breaker ${b.breaker}`)), h("p", { role: "status" }, breakerWords(b)));
    if (this.me.role === "analyst") fill(this.own, ownShare(b, this.me));
    fill(this.shares,
      period && [h("h2", {}, "This period", h("small", {}, ` until ${namedMoment(period.end, b.zone)}`)),
        ...periodMeter(period),
        ...periodNotes(b).map((note) => h("p", { class: "muted" }, note))],
      h("h2", {}, "Lifetime", h("small", {}, ` delta spent: ${b.lifetime_delta_spent.toPrecision(2)}`)),
      limit === undefined ? h("div", { class: "tiles" }, tile("epsilon spent", number(spent)), tile("limit", "none"))
        : shareLeft === undefined ? meter({ spent, free: left }) : shareMeter({ spent: 1 - shareLeft, free: shareLeft }, spent, limit));
    this.forecast.textContent = (limit === undefined ? "Epsilon spent. " : "Epsilon left. ") + forecastWords(b);
    fill(this.holders, holdings(b, "Metric", (holding) => holding.holder), holdings(b, "Owner", (holding) => holding.owner || "runs over files"));
    fill(this.later, upcoming(b));
    this.later.hidden = !b.upcoming;
    drawBurnDown(this.plot, b);
  }
}

/**
 * What the meter of a period does not show, under zCDP.
 * @param {Budget} b
 */
function periodNotes({ period, basic_until: basicUntil, zone }) {
  if (!period?.rho) return basicUntil ? [`The move to zCDP takes effect at ${namedMoment(basicUntil, zone)}. Until then epsilons add up.`] : [];
  const shareWithDelta = period.delta_free / (period.delta / 2); // the other half converts rho to epsilon
  const isScarce = shareWithDelta < period.share_free * (1 - 1e-6);
  return isScarce ? [`There is delta for a share of only ${percent(shareWithDelta)}. To use all that is free, raise delta.`] : [];
}

/** @param {Budget} b */
function breakerWords({ breaker, breaker_cause: cause, warning_past: past, breaker_for_delta: forDelta }) {
  const which = (forDelta ? "the delta of " : "") + (cause === "lifetime" ? "the lifetime budget" : "this period's unreserved budget");
  if (cause === "tripped") return "An admin has tripped the breaker. Nothing is released until it is reset.";
  if (breaker === "open") return `A metric's charge did not fit ${which}, so its windows are marked exhausted.`;
  return breaker === "warning" ? `Over ${past}% of ${which} is spent.` : "Spending is below the warning levels.";
}
