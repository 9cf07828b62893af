// What a reader is told of a metric's numbers, in plain words. All of it follows from
// parameters, statuses and releases, so no events and too few read the same.
import { number, percent, seconds } from "./dom.js";
import { familyOf, familyPicture } from "./outputs.js";
import { lengthInWords, moment, stretch } from "./times.js";
import { inUnit } from "./units.js";
import { whyNoValue } from "./values.js";

/** @typedef {import("./history.js").Frame} Frame */

/**
 * Says how often a metric counts, and over what time.
 * @param {Definition} definition
 */
export function rhythmOf({ window, every, cumulative }) {
  if (every) return `in the last ${lengthInWords(window)}, every ${lengthInWords(every)}`;
  return `${cumulative ? "so far, every" : "in each"} ${lengthInWords(window)}`;
}

/**
 * Says which time a window covers.
 * @param {Frame} frame
 * @param {string} zone
 */
export function timeCovered(frame, zone) {
  const time = stretch(frame.covers, frame.end, zone);
  return `${frame.served[0]?.since ? "The period so far, " : ""}${time}${frame.partial ? " (partial)" : ""}`;
}

/** @param {number[]} numbers */
const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

/**
 * Says how far to trust some values.
 * @param {Value[]} values
 * @param {string} unit
 * @param {boolean} runsLow whether a bound has cut some of them short, which no blur accounts for
 */
export function trustIn(values, unit, runsLow) {
  if (values.length === 0) return "";
  /** @param {Value} v */
  const margin = (v) => Math.max(v.high - v.value, v.value - v.low);
  const usual = median(values.map(margin));
  const share = median(values.map((v) => margin(v) && margin(v) / Math.abs(v.value)));
  const why = "Each number is blurred a little, to protect the people in it.";
  const low = runsLow ? " Some of these also run low, so the true totals may be larger than their ranges say." : "";
  if (usual === 0) return `${why} Here that is too little to see.${low}`;
  /** @param {number} x */
  const roundedUp = (x) => {
    const digit = 10 ** (Math.floor(Math.log10(x)) - 1);
    return Math.ceil(x / digit - 1e-9) * digit;
  };
  const size = share > 0 && share < 1 && unit !== "%" ? `, or ${percent(roundedUp(share))}` : "";
  const advice = share < 0.05 ? "Read nothing into a difference of about that size."
    : share < 0.25 ? "Trust the trend and large differences, but not small ones."
    : "That is a lot for numbers of this size, so take them as rough.";
  return `${why} A typical one here is off by at most ${inUnit(roundedUp(usual), unit)}${size}, 95 times in 100. ${advice}${low}`;
}

/**
 * Says which files a metric waits for, if any.
 * @param {Version | undefined} version
 * @param {string} zone
 */
export function filesAwaited(version, zone) {
  const times = (version?.waiting ?? []).map(({ from, to }) => stretch(seconds(from), seconds(to), zone));
  if (times.length === 0) return "";
  const more = times.length > 3 ? "; and others" : "";
  return `Waiting for the files of ${times.slice(0, 3).join("; ")}${more}. Those numbers follow when the files come.`;
}

/**
 * Says why a picture is empty.
 * @param {object} of
 * @param {Metric | undefined} of.version that releases, if the metric is registered
 * @param {Frame | undefined} of.frame the range's last
 * @param {string} of.value
 * @param {Outline} of.outline
 * @param {boolean} of.filtered whether only some groups were asked for
 */
export function whyEmpty({ version, frame, value, outline, filtered }) {
  /** @param {{name: string}} measure */
  const gives = ({ name }) => name === value || name === familyOf(value);
  const crowd = version?.plan.measures.find(gives)?.people_to_learn;
  const kind = version?.measures.find(gives)?.kind;
  const learning = crowd ? ` It takes about ${number(crowd)} people before ${familyOf(value)} can show.` : "";
  switch (frame?.status) {
    case "suppressed":
      if (filtered) return "No such group has shown in this range. It may have had too few people, or none.";
      if (!version?.plan.threshold) return `There have been too few people to show.${learning}`;
      return `No group has reached the threshold of ${version.plan.threshold} people in a window. ` +
        `About ${version.plan.reliable} are needed to show reliably.${learning} ` +
        "Longer windows, fewer groups or more of the budget would help.";
    case "exhausted":
      return "The budget could not pay for these windows. An admin can raise it, or reset the breaker.";
    case "lost":
      return "These windows have no results: the metric was suspended, or their state was lost.";
    case "waiting":
      return "These windows are waiting for their files.";
    case "released":
      if (kind === "ratio" || kind === "formula") return `This has no value in these windows. ${whyNoValue}`;
      if (familyPicture(value) === "retention") return `This has no value until the metric has run for as long as it looks back.${learning}`;
      return `These windows have no value for ${value}.${learning}`;
  }
  if (!outline.newest && version?.next_release) {
    return `Waiting for the first window to close, at ${moment(seconds(version.next_release), outline.zone)}.`;
  }
  const { shown, zone } = outline;
  return `No window in this range has been released.${shown ? ` Try ${stretch(seconds(shown.start), seconds(shown.end), zone)}.` : ""}`;
}
