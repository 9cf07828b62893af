// Who holds a budget: now, and from when a new version takes over.
import { h, number, percent, table } from "./dom.js";
import { percentMeter, periodMeter } from "./meter.js";
import { namedMoment } from "./parts.js";

/**
 * @param {Budget} b
 * @param {string} what
 * @param {(holding: Holding) => string} nameOf
 */
export function holdings(b, what, nameOf) {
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

/**
 * Says an amount of a period's budget in the terms that add up there.
 * @param {NonNullable<Budget["period"]>} period
 * @param {number} share
 */
export const amountOf = (period, share) => period.rho ? percent(share) : `epsilon ${number(share * period.epsilon)}`;

/** @param {Holding} holding */
const held = (holding) => (holding.share_spent ?? 0) + (holding.share_reserved ?? 0);

/**
 * Shows the later periods in which a reservation begins. They may refuse a metric that this period has room for.
 * @param {Budget} b
 */
export function upcoming({ period: present, upcoming = [], zone }) {
  return upcoming.map((period, i) => {
    const before = (upcoming[i - 1] ?? present)?.holders.map(({ holder }) => holder) ?? [];
    const rows = period.holders.map((holding) => [
      holding.holder,
      holding.owner,
      before.includes(holding.holder) ? "goes on" : h("strong", {}, "takes over then"),
      amountOf(period, held(holding)),
    ]);
    return h("div", { class: "card upcoming" },
      h("h2", {}, `From ${namedMoment(period.start, zone)}`),
      periodMeter(period),
      table("A new metric must fit beside these too", ["Metric", "Owner", "Change", "Reserved"], rows, 3));
  });
}

/**
 * Returns the parts of a budget that an owner has spent and reserved.
 * @param {Holding[]} holders
 * @param {string} owner
 */
export function heldBy(holders, owner) {
  const own = holders.filter((holding) => holding.owner === owner);
  return {
    spent: own.reduce((total, holding) => total + (holding.share_spent ?? 0), 0),
    reserved: own.reduce((total, holding) => total + (holding.share_reserved ?? 0), 0),
  };
}

/**
 * Shows an analyst what they hold, and what their share leaves them.
 * @param {Budget} b
 * @param {Grant} me
 */
export function ownShare(b, { name, share }) {
  /**
   * @param {string} title
   * @param {Holding[]} holders
   * @param {number} free what nobody holds
   */
  const part = (title, holders, free) => {
    const { spent, reserved } = heldBy(holders, name);
    const left = Math.max(0, Math.min(free, (share ?? 1) - spent - reserved));
    return h("div", {}, h("h3", {}, title), percentMeter({ spent, reserved, "left for you": left }));
  };
  const { period, lifetime_epsilon: limit, lifetime_epsilon_left: left = 0 } = b;
  return h("div", { class: "card stack own-share" },
    h("h2", {}, "Your share"),
    h("p", {}, share ? `You may use ${percent(share)} of this budget.` : "You have no fixed share, so you may use whatever is free."),
    h("div", { class: "columns" },
      period && part("This period", period.holders, period.share_free),
      (b.upcoming ?? []).map((later) => part(`From ${namedMoment(later.start, b.zone)}`, later.holders, later.share_free)),
      limit !== undefined && part("Lifetime", b.holders, b.lifetime_share_left ?? left / limit)));
}
