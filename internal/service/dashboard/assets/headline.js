// One large number, with the time that it is of, and its change since the period before.
import { call } from "./api.js";
import { fill, h, seconds } from "./dom.js";
import { FigureReader } from "./figure.js";
import { isRedefinedIn, releasingVersion } from "./history.js";
import { choose, familyOf } from "./outputs.js";
import { stretch, zoneName } from "./times.js";
import { withInterval } from "./units.js";
import { viewOf } from "./view.js";

/** @typedef {import("./figure.js").Figure} Figure */

/** The pictures that only a board has. */
export const headlines = { headline: "Headline: the whole range", latest: "Headline: the latest window" };

/** @param {BoardPanel} panel */
export const isHeadline = ({ picture = "" }) => Object.hasOwn(headlines, picture);

/** @type {Record<Status, string>} */
const whyNoNumber = {
  released: "There is no value for this time.",
  suppressed: "Too few people to show.",
  exhausted: "The budget did not pay for this time.",
  lost: "Nothing was counted in this time.",
  waiting: "The files for this time have not come.",
};

const whyNoComparison = {
  compared: "The period before has no value.",
  no_window: "There is no earlier period to compare with.",
  hidden: "The period before had too few people to compare with.",
  partial: "Not compared, since a part of one period is missing.",
};

const onlyOurNoise = "The noise is the blur that protects people, and not the ordinary ups and downs of your numbers.";

export class Headline {
  element = h("div", { class: "headline" });
  subtitle = "";
  #shownState = /** @type {string | undefined} */ (undefined);

  /**
   * @param {BoardPanel} panel
   * @param {number} last the seconds of the board's range
   * @param {Dataset | undefined} dataset
   */
  constructor({ metric, measure, picture, groups = [], unit = "" }, last, dataset) {
    this.view = viewOf({ metric, measure, picture: "line" }); // whose rule picks one value of a family
    this.unit = unit;
    this.period = dataset?.period;
    this.reader = new FigureReader(metric, groups, picture === "latest" ? 0 : last);
  }

  /**
   * Reads again only when a window has closed, so that serving noise does not make the number flicker.
   * @param {Metric | Unregistered} metric as it now stands
   */
  async update(metric) {
    const version = "plan" in metric ? releasingVersion(metric) : undefined;
    const state = JSON.stringify([version?.open_from, version?.waiting]);
    if (state === this.#shownState) return;
    /** @type {Outline} */
    const outline = await call(`GET metrics/${metric.name}/outline`);
    const { measure } = choose(this.view, version?.plan.outputs ?? outline.columns.values ?? []);
    const figure = await this.reader.read(outline, measure, this.period);
    this.#shownState = state;
    if (!figure) return fill(this.element, blank("No window has been released yet."));
    const { start, end, since } = figure.row;
    const lead = since ? "So far: " : !figure.isSum && this.reader.last > 0 ? "Latest only: " : "";
    this.subtitle = `${lead}${stretch(seconds(since ?? start), seconds(end), outline.zone)} · ${zoneName(outline.zone)}`;
    const compared = { from: seconds(figure.row.comparison?.start ?? start), to: seconds(end) };
    fill(this.element, this.#parts(figure, measure, outline.zone, isRedefinedIn(metric, familyOf(measure), compared)));
  }

  /**
   * @param {Figure} figure
   * @param {string} measure
   * @param {string} zone
   * @param {boolean} isRedefined so that a change could be one of the definition alone
   */
  #parts({ row, isLargest }, measure, zone, isRedefined) {
    const value = row.values?.[measure];
    if (!value) return blank(whyNoNumber[row.status]);
    const text = withInterval(rounded(value), this.unit);
    const group = Object.values(row.group ?? {}).map((label) => label || "(empty)").join(" · ");
    const amount = h("strong", {}, text.value);
    amount.style.setProperty("--letters", String(text.value.length)); // so that a long number shrinks to fit
    return [
      group !== "" && h("p", { class: "of-group" }, h("bdi", {}, group), isLargest && h("small", {}, " the largest group")),
      h("p", { class: "amount" }, amount, " ", h("small", { title: "The true number is this close 95 times in 100" }, text.interval)),
      isRedefined ? h("p", { class: "muted" }, "Not compared, since the way of counting changed.") : this.#change(row.comparison, measure, zone),
      row.partial && h("p", { class: "muted" }, "Only a part of this time is counted."),
      row.bounds?.[measure]?.runs_low && h("p", { class: "muted" }, "Runs low: each person has a limit."),
    ];
  }

  /**
   * @param {Comparison | undefined} comparison
   * @param {string} measure
   * @param {string} zone
   */
  #change(comparison, measure, zone) {
    const change = comparison?.values?.[measure];
    if (!comparison || !change) return h("p", { class: "muted" }, whyNoComparison[comparison?.status ?? "no_window"]);
    const before = withInterval(rounded(change.previous), this.unit);
    const difference = withInterval(rounded(change.difference), this.unit);
    const time = stretch(seconds(comparison.start ?? ""), seconds(comparison.end ?? ""), zone);
    const verdict = { up: "▲ Up", down: "▼ Down", within_noise: "No clear change" }[change.change];
    const sign = change.difference.value > 0 ? "+" : "";
    // A difference that the noise explains is left out, since it would only be read as news.
    const isNoise = change.change === "within_noise";
    const detail = isNoise ? `Before: ${before.value} ${before.interval}` : `Change: ${sign}${difference.value} ${difference.interval}`;
    return h("p", { class: `change is-${change.change}`, title: `The period before is ${time}. ${onlyOurNoise}` },
      h("b", {}, verdict, percentOf(change)),
      " ",
      h("span", {}, isNoise ? "within the noise" : "more than noise"),
      h("small", {}, detail));
  }
}

/**
 * Drops the digits of a large number that are all noise, since from across a room nobody reads its interval.
 * The interval only grows, and stays even if it was.
 * @param {Value} v
 * @returns {Value}
 */
function rounded(v) {
  const margin = (v.high - v.low) / 2;
  if (margin < 100) return v;
  const step = 10 ** (Math.floor(Math.log10(margin)) - 1);
  const value = Math.round(v.value / step) * step;
  const low = Math.floor(v.low / step) * step;
  const high = Math.ceil(v.high / step) * step;
  const isEven = Math.abs(v.high + v.low - 2 * v.value) <= 0.02 * margin;
  const reach = Math.max(high - value, value - low);
  return isEven ? { value, low: value - reach, high: value + reach } : { value, low, high };
}

/** @param {string} why */
const blank = (why) => [h("p", { class: "amount" }, h("strong", {}, "–")), h("p", { class: "muted" }, why)];

/**
 * Returns a change as " about 5%". That has no interval, so it is given only if both of its terms are well known.
 * @param {Change} change
 */
function percentOf({ change, previous, difference }) {
  /** @param {Value} v */
  const isWellKnown = (v) => v.high - v.low < Math.abs(v.value);
  if (change === "within_noise" || previous.value <= 0 || !isWellKnown(previous) || !isWellKnown(difference)) return "";
  const share = Math.abs(difference.value) / previous.value;
  return ` about ${share.toLocaleString(undefined, { style: "percent", maximumSignificantDigits: share < 0.1 ? 1 : 2 })}`;
}
