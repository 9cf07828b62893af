// What past periods were charged, and by whom.
import { call, listDatasets } from "./api.js";
import { h, number, percent, seconds, table } from "./dom.js";
import { amountOf } from "./holdings.js";
import { Attempts, counted, heading, section } from "./parts.js";
import { inZone, isMidnight, moment, zoneName } from "./times.js";

const periodsAtFirst = 31;

export async function spendingTab() {
  /** @type {Budget[]} */
  const budgets = await Promise.all((await listDatasets()).map(({ name }) => call(`GET datasets/${name}/budget`)));
  return [
    heading("Spending", "A question about the past is charged to the periods that it reads, so a period can be charged after it has ended."),
    ...budgets.map(spendingOf),
  ];
}

/** @param {Budget} budget */
function spendingOf({ dataset, zone, period, periods = [], lifetime_epsilon_spent: spent }) {
  if (!period) return section(dataset, h("p", {}, `Its budget is for its whole lifetime, and epsilon ${number(spent)} of that is spent.`));
  if (periods.length === 0) return section(dataset, h("p", { class: "muted" }, "No period has been charged yet."));

  /** @param {NonNullable<Budget["periods"]>[number]} charge */
  function line({ start, share_spent: share, epsilon_spent: epsilon }) {
    const time = seconds(start);
    const holders = h("div");
    const attempts = new Attempts();
    const showHolders = async () => holders.replaceChildren(holdersOf(await call(`GET datasets/${dataset}/budget/period?at=${start}`)));
    return h("details", { class: "charge", toggle: attempts.of(showHolders) },
      h("summary", {},
        h("span", {}, isMidnight(time, zone) ? inZone(time, zone, { dateStyle: "medium" }) : moment(time, zone)),
        h("meter", { value: share, "aria-hidden": "true" }),
        h("span", { class: "number" }, percent(share), h("small", {}, ` epsilon ${number(epsilon)}`))),
      holders,
      attempts.element);
  }

  const lines = periods.toReversed().map(line);
  const list = h("div", {}, lines.slice(0, periodsAtFirst));
  const more = h("button", { hidden: lines.length <= periodsAtFirst }, `Show all ${counted(lines.length, "period")}`);
  more.addEventListener("click", () => {
    list.append(...lines.slice(periodsAtFirst));
    more.hidden = true;
  });
  return section(dataset,
    h("small", {}, `The latest periods that were charged, in ${zoneName(zone)}, as parts of today's budget. Open one to see who spent it.`),
    list,
    h("div", {}, more));
}

/** @param {Period} period */
function holdersOf(period) {
  const rows = period.holders
    .filter((holding) => holding.share_spent)
    .map(({ holder, owner, share_spent: share = 0 }) => [holder, owner, amountOf(period, share)]);
  return table("Who spent it", ["Metric or queries", "Owner", "Spent"], rows, 2);
}
