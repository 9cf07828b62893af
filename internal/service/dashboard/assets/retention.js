// A retention table: a row for the people of each window, and a column for each time after it.
//
// A release counts those who came back in its own window, so one row's cells come from several releases.
import { details, shareInWords, shareOf } from "./bars.js";
import { h, table } from "./dom.js";
import { keyOf, versionAt } from "./history.js";
import { partInWords, partOf } from "./outputs.js";
import { lengthOf, stretch, timeOf, wallClock } from "./times.js";
import { cell, nameOf, ranked } from "./values.js";

/** @typedef {import("./history.js").Frame} Frame */

const day = 86400;
const averageMonth = 30.44 * day;

/**
 * Returns the start of the month that lies some months after the one that starts at a time.
 * @param {number} time
 * @param {number} months
 * @param {string} zone
 */
function monthsLater(time, months, zone) {
  const [year, month] = wallClock(time, zone).split("-").map(Number);
  return timeOf(new Date(Date.UTC(year, month - 1 + months)).toISOString().slice(0, 10), zone);
}

/**
 * Returns the seconds of an offset. A month counts as an average one, so that any number of them rounds true.
 * @param {string} value
 */
function offsetOf(value) {
  const [, count, unit] = partOf(value).match(/^(\d+)(mo|y)$/) ?? [];
  return unit ? Number(count) * (unit === "y" ? 12 : 1) * averageMonth : lengthOf(partOf(value));
}

/**
 * Returns the value that counts the same people as a retention starts from, if a version has one.
 * @param {Version | undefined} version
 * @param {string} retention
 */
function baseOf(version, retention) {
  const own = version?.measures.find(({ name }) => name === retention);
  return own && version?.measures.find((m) => m.kind === "people" && m.where === own.from && !m.hidden)?.name;
}

/**
 * Draws the table of the total or, with none, of the largest group.
 * @param {Frame[]} frames of which some has a value
 * @param {import("./panel.js").Scene} scene
 * @param {Metric | Unregistered} metric
 */
export function retentionTable(frames, { measure, values, zone, order, tooltip, mostGroups }, metric) {
  /** @param {Row | undefined} row */
  const hasValue = (row) => values.some((name) => row?.values?.[name]);
  const newest = frames.findLast((frame) => frame.served.some(hasValue));
  const subject = newest && [newest.total, ...ranked(newest, values.slice(0, 1))].find(hasValue);
  if (!newest || !subject) return undefined;
  /** @param {Frame | undefined} frame */
  const rowIn = (frame) => subject.total ? frame?.total : frame?.rows.get(keyOf(subject));
  const length = newest.end - newest.start;
  const isInMonths = values.some((name) => /(mo|y)$/.test(name));
  /**
   * Days and months are counted on the calendar, where they differ in length.
   * @param {number} time
   * @param {number} by
   */
  function shifted(time, by) {
    if (isInMonths) return monthsLater(time, Math.round(by / averageMonth), zone);
    return length > 20 * 3600 ? timeOf(wallClock(time, zone), zone, Math.round(by / day)) : time + by;
  }

  const byStart = new Map(frames.map((frame) => [frame.start, frame]));
  /** @param {Frame} frame */
  const originsOf = (frame) => values.filter((name) => rowIn(frame)?.values?.[name]).map((name) => shifted(frame.start, -offsetOf(name)));
  const origins = [...new Set(frames.flatMap(originsOf))].sort((a, b) => a - b);
  const cohorts = origins.slice(-mostGroups).map((start) => {
    const frame = byStart.get(start);
    const base = frame && baseOf(versionAt(metric, frame) ?? versionAt(metric, { ...frame, end: Infinity }), measure);
    const row = rowIn(frame);
    return { start, size: base ? row?.values?.[base] : undefined, people: base && row ? cell(row, base) : "–" };
  });
  const hasSizes = cohorts.some(({ size }) => size);
  const most = Math.max(1, ...frames.flatMap((frame) => values.map((name) => rowIn(frame)?.values?.[name]?.value ?? 0)));

  const rows = cohorts.map(({ start, size, people }) => {
    const time = stretch(start, shifted(start, length), zone);
    const returns = values.map((name) => {
      const at = shifted(start, offsetOf(name));
      const row = rowIn(byStart.get(at));
      const back = row?.values?.[name];
      if (!row || !back) return at >= frames[frames.length - 1].end ? "" : "–";
      const share = shareOf(back, size);
      const shaded = h("div", { class: "shaded" }, cell(row, name), share && h("small", { class: "share" }, shareInWords(share)), row.partial && h("small", {}, "partial"));
      shaded.style.setProperty("--depth", `${6 + 39 * Math.max(hasSizes ? share?.value ?? 0 : back.value / most, 0)}%`);
      return tooltip.explains(shaded, () => details(`${time}, back ${partInWords(name)}`, back, "people"));
    });
    return [time, ...hasSizes ? [people] : [], ...returns];
  });
  const caption = `${nameOf(subject, order)}: the people who came back${origins.length > rows.length ? `, for the last ${rows.length} windows` : ""}`;
  const header = ["Seen", ...hasSizes ? ["People"] : [], ...values.map((name) => partInWords(name))];
  return h("div", { class: "cohorts" }, table(caption, header, rows, 1));
}
