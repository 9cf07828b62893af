// Each dataset's ledger: who holds it, how fast it burns, and the breaker.
import { call, explain, keepUpToDate, listDatasets, now } from "./api.js";
import { badge, fill, h, labelled, number, percent, seconds, table, tile, when } from "./dom.js";
import { colour, Plot } from "./plot.js";

/** @param {Page} page */
export async function budgetPage(page) {
  const views = (await listDatasets()).map((dataset) => new BudgetView(page, dataset));
  if (page.signal.aborted) return;
  page.main.append(h("div", { class: "stack" }, views.map((view) => view.element)));
  keepUpToDate(page.signal, async () => {
    await Promise.all(views.map(async (view) => view.show(await call(`GET datasets/${view.dataset.name}/budget`))));
  });
}

class BudgetView {
  heading = h("div");
  shares = h("div", { class: "card" });
  forecast = h("p", { class: "muted" });
  holders = h("div", { class: "columns" });
  problem = h("p", { class: "problem", role: "alert" });

  /**
   * @param {Page} page
   * @param {Dataset} dataset
   */
  constructor({ me, signal }, dataset) {
    this.dataset = dataset;
    this.plot = new Plot(h("div", { class: "plot short", role: "img", "aria-label": "Burn-down of the lifetime budget" }), signal);
    this.element = h("section", { class: "stack" },
      h("header", { class: "heading" }, this.heading),
      h("div", { class: "columns" }, this.shares, h("div", { class: "card" }, h("h2", {}, "Burn-down"), this.forecast, this.plot.box)),
      this.holders,
      me.role === "admin" && this.#controls());
  }

  #controls() {
    /**
     * @param {string} path
     * @param {object} [body]
     */
    const post = async (path, body) => {
      const changed = call(`POST datasets/${this.dataset.name}/${path}`, body);
      this.problem.textContent = await changed.then((budget) => {
        this.show(budget);
        return "";
      }, explain);
    };
    const trip = () => {
      if (confirm("Trip the breaker? Every open window is destroyed, and events are refused until a reset.")) post("breaker/trip");
    };
    /** @param {string} name */
    const amount = (name) => h("input", { name, type: "number", min: 0, step: "any", placeholder: name === "delta" ? "follows epsilon" : "unchanged" });
    const form = h("form", { class: "row" },
      labelled(this.dataset.period ? "Epsilon for each period" : "Lifetime epsilon", amount("epsilon")),
      labelled("Delta", amount("delta")),
      this.dataset.period && labelled("Lifetime epsilon", amount("lifetime_epsilon")),
      h("button", {}, "Change the budget"));
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      const filledIn = [...new FormData(form)].filter(([, value]) => value);
      post("budget/raise", Object.fromEntries(filledIn.map(([name, value]) => [name, Number(value)])));
    });
    return h("div", { class: "card" }, h("h2", {}, "Admin"),
      h("p", { class: "muted" }, "A higher budget weakens the promise to the people in the data. A reset gives no budget back."),
      h("div", { class: "row toolbar" }, form,
        h("button", { click: () => post("breaker/reset") }, "Reset the breaker"),
        h("button", { class: "danger", click: trip }, "Trip the breaker")),
      this.problem);
  }

  /** @param {Budget} b */
  show(b) {
    const { period, lifetime_epsilon: limit, lifetime_epsilon_spent: spent, lifetime_epsilon_left: left = 0, lifetime_share_left: shareLeft } = b;
    fill(this.heading, h("h1", {}, b.dataset, " ", badge(b.breaker, `breaker ${b.breaker}`)), h("p", { role: "status" }, breakerWords(b)));
    fill(this.shares,
      period && [h("h2", {}, "This period", h("small", {}, ` until ${when(period.end)}`)),
        ...(period.rho
          ? shareMeter({ spent: period.share_spent, reserved: period.share_reserved, free: period.share_free }, period.epsilon_spent, period.epsilon)
          : meter({ spent: period.epsilon_spent, reserved: period.epsilon_reserved, free: period.epsilon_free })),
        ...periodNotes(b).map((note) => h("p", { class: "muted" }, note))],
      h("h2", {}, "Lifetime", h("small", {}, ` delta spent: ${b.lifetime_delta_spent.toPrecision(2)}`)),
      limit === undefined ? h("div", { class: "tiles" }, tile("epsilon spent", number(spent)), tile("limit", "none"))
        : shareLeft === undefined ? meter({ spent, free: left }) : shareMeter({ spent: 1 - shareLeft, free: shareLeft }, spent, limit));
    this.forecast.textContent = (limit === undefined ? "Epsilon spent. " : "Epsilon left. ") + forecastWords(b);
    fill(this.holders, holdings(b, "Metric", (holding) => holding.holder), holdings(b, "Owner", (holding) => holding.owner || "runs over files"));
    this.#burnDown(b);
  }

  /** @param {Budget} b */
  #burnDown(b) {
    /** @param {number} spent */
    const level = (spent) => b.lifetime_epsilon === undefined ? spent : Math.max(0, b.lifetime_epsilon - spent);
    const points = (b.history ?? []).map(({ at, epsilon }) => [seconds(at), level(epsilon)]);
    const present = Math.max(now, (points.at(-1)?.[0] ?? 0) + 1);
    points.push([present, level(b.lifetime_epsilon_spent)]);
    // Under zCDP each day adds less than the one before, so the rate holds for one day only.
    const horizon = b.accounting === "zcdp" ? 86400 : Math.max(3600, present - points[0][0]);
    const ahead = Math.max(1, b.exhausts_at ? seconds(b.exhausts_at) - present : horizon);
    const runsOut = b.accounting === "zcdp" && b.exhausts_at && !b.exhausts_delta;
    const end = runsOut ? 0 : level(b.lifetime_epsilon_spent + b.epsilon_per_day * ahead / 86400);
    const stroke = () => colour("accent");
    this.plot.show({
      scales: { y: { range: (_, __, max) => [0, max * 1.05 || 1] } },
      cursor: { show: false },
      series: [{}, { stroke, width: 2, fill: () => `${stroke()}22`, points: { show: false } }, { stroke, width: 2, dash: [6, 6], points: { show: false } }],
    }, [
      [...points.map(([at]) => at), present + ahead],
      [...points.map(([, epsilon]) => epsilon), null],
      [...points.slice(1).map(() => null), level(b.lifetime_epsilon_spent), end],
    ]);
  }
}

/**
 * What the meter of a period does not show, under zCDP.
 * @param {Budget} b
 */
function periodNotes({ period, basic_until: basicUntil }) {
  if (!period?.rho) return basicUntil ? [`The move to zCDP takes effect at ${when(basicUntil)}. Until then epsilons add up.`] : [];
  const shareWithDelta = period.delta_free / (period.delta / 2); // the other half converts rho to epsilon
  const isScarce = shareWithDelta < period.share_free * (1 - 1e-6);
  return isScarce ? [`There is delta for a share of only ${percent(shareWithDelta)}. To use all that is free, raise delta.`] : [];
}

/** @param {Budget} b */
function forecastWords(b) {
  if (!b.exhausts_at && b.accounting === "zcdp") return `The running metrics add ${number(b.epsilon_per_day)} in the next day, and less in each day after.`;
  if (!b.exhausts_at) return `The running metrics spend ${number(b.epsilon_per_day)} a day.`;
  const canStillPay = (b.lifetime_epsilon_left ?? 0) > 0 && b.breaker !== "open";
  if (canStillPay) return `At this rate ${b.exhausts_delta ? "delta" : "it"} runs out at ${when(b.exhausts_at)}.`;
  return b.exhausts_delta ? "Delta has run out." : "It cannot pay for more.";
}

/** @param {Budget} b */
function breakerWords({ breaker, breaker_cause: cause, warning_past: past, breaker_for_delta: forDelta }) {
  const which = (forDelta ? "the delta of " : "") + (cause === "lifetime" ? "the lifetime budget" : "this period's unreserved budget");
  if (cause === "tripped") return "An admin has tripped the breaker. Nothing is released until it is reset.";
  if (breaker === "open") return `A metric's charge did not fit ${which}, so its windows are marked exhausted.`;
  return breaker === "warning" ? `Over ${past}% of ${which} is spent.` : "Spending is below the warning levels.";
}

/**
 * Under zCDP it is shares that add up, so the meter shows those, with the epsilon that they amount to.
 * @param {Record<string, number>} shares
 * @param {number} spent
 * @param {number} limit
 */
function shareMeter(shares, spent, limit) {
  return [...meter(shares, (name, share) => tile(name, percent(share))),
    h("p", { class: "muted" }, `What is spent amounts to epsilon ${number(spent)} of ${number(limit)}.`)];
}

/**
 * @param {Record<string, number>} parts
 * @param {(name: string, amount: number) => HTMLElement} tileOf
 */
function meter(parts, tileOf = (name, epsilon) => tile(`epsilon ${name}`, number(epsilon))) {
  const entries = Object.entries(parts);
  return [
    h("div", { class: "tiles" }, entries.map(([name, amount]) => tileOf(name, amount))),
    h("div", { class: "meter" }, entries.map(([name, amount]) => {
      const part = h("i", { class: `is-${name}`, title: name });
      part.style.flexGrow = String(amount * 1e9);
      return part;
    })),
  ];
}

/**
 * @param {Budget} b
 * @param {string} what
 * @param {(holding: Holding) => string} nameOf
 */
function holdings(b, what, nameOf) {
  /** @type {Map<string, number[]>} spent and reserved in this period, spent ever, and spent before a move */
  const totals = new Map();
  /**
   * @param {Holding} holding
   * @param {number[]} amounts
   */
  const add = (holding, amounts) => totals.set(nameOf(holding), amounts.map((x, i) => x + (totals.get(nameOf(holding))?.[i] ?? 0)));
  // Under zCDP epsilons do not add up, so it shows shares of the period and the lifetime's rho.
  const isZCDP = b.accounting === "zcdp";
  for (const holding of b.period?.holders ?? []) {
    add(holding, isZCDP ? [holding.share_spent ?? 0, holding.share_reserved ?? 0, 0, 0] : [holding.epsilon_spent, holding.epsilon_reserved ?? 0, 0, 0]);
  }
  b.holders.forEach((holding) => add(holding, [0, 0, isZCDP ? holding.rho_spent ?? 0 : holding.epsilon_spent, holding.basic_epsilon ?? 0]));
  const heading = h("h2", {}, `By ${what.toLowerCase()}`);
  if (totals.size === 0) return h("div", { class: "card" }, heading, h("p", { class: "muted" }, "Nothing is spent or reserved yet."));
  const first = b.period ? 0 : 2; // with no period, only the lifetime's columns apply
  const end = b.lifetime_basic_epsilon ? 4 : 3;
  const header = [what, ...["Spent this period", "Reserved", isZCDP ? "Rho ever" : "Spent ever", "Epsilon before zCDP"].slice(first, end)];
  const rows = [...totals].map(([name, amounts]) => [name, ...amounts.map((x, i) => isZCDP && i < 2 ? percent(x) : number(x)).slice(first, end)]);
  return h("div", { class: "card" }, heading, table(isZCDP ? "Shares and rho" : "Epsilon", header, rows, 1));
}
