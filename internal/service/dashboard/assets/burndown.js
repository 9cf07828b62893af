// How fast a dataset's lifetime budget goes.
import { now } from "./api.js";
import { number, seconds } from "./dom.js";
import { namedMoment } from "./parts.js";
import { colour } from "./plot.js";

/**
 * @param {import("./plot.js").Plot} plot
 * @param {Budget} b
 */
export function drawBurnDown(plot, b) {
  const isTripped = b.breaker_cause === "tripped";
  /** @param {number} spent */
  const level = (spent) => b.lifetime_epsilon === undefined ? spent : Math.max(0, b.lifetime_epsilon - spent);
  const points = (b.history ?? []).map(({ at, epsilon }) => [seconds(at), level(epsilon)]);
  const present = Math.max(now, (points.at(-1)?.[0] ?? 0) + 1);
  points.push([present, level(b.lifetime_epsilon_spent)]);
  // Under zCDP each day adds less than the one before, so the rate holds for one day only.
  const horizon = b.accounting === "zcdp" ? 86400 : Math.max(3600, present - points[0][0]);
  const ahead = Math.max(1, b.exhausts_at ? seconds(b.exhausts_at) - present : horizon);
  const runsOut = b.accounting === "zcdp" && b.exhausts_at && !b.exhausts_delta && !isTripped;
  const end = runsOut ? 0 : level(b.lifetime_epsilon_spent + (isTripped ? 0 : b.epsilon_per_day) * ahead / 86400);
  const stroke = () => colour("accent");
  plot.show({
    scales: { y: { range: (_, __, max) => [0, max * 1.05 || 1] } },
    cursor: { show: false },
    tzDate: (time) => uPlot.tzDate(new Date(time * 1000), b.zone),
    series: [{}, { stroke, width: 2, fill: () => `${stroke()}22`, points: { show: false } }, { stroke, width: 2, dash: [6, 6], points: { show: false } }],
  }, [
    [...points.map(([at]) => at), present + ahead],
    [...points.map(([, epsilon]) => epsilon), null],
    [...points.slice(1).map(() => null), level(b.lifetime_epsilon_spent), end],
  ]);
}

/** @param {Budget} b */
export function forecastWords(b) {
  if (b.breaker_cause === "tripped") return "Nothing is spent while the breaker is tripped.";
  if (!b.exhausts_at && b.accounting === "zcdp") return `The running metrics add ${number(b.epsilon_per_day)} in the next day, and less in each day after.`;
  if (!b.exhausts_at) return `The running metrics spend ${number(b.epsilon_per_day)} a day.`;
  const hasRunOut = !b.lifetime_epsilon_left || b.breaker === "open" && b.breaker_cause === "lifetime";
  if (!hasRunOut) return `At this rate ${b.exhausts_delta ? "delta" : "it"} runs out at ${namedMoment(b.exhausts_at, b.zone)}.`;
  return b.exhausts_delta ? "Delta has run out." : "It cannot pay for more.";
}
