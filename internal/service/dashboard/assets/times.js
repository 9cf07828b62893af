// Times on the wall clock of a dataset's zone, whatever the browser's is. All are in Unix seconds.

const day = 86400;

/** @type {Map<string, Intl.DateTimeFormat>} which are slow to make */
const formats = new Map();

/**
 * @param {string} timeZone
 * @param {Intl.DateTimeFormatOptions} options
 * @param {string} [locale]
 */
function formatOf(timeZone, options, locale) {
  const key = JSON.stringify([timeZone, options, locale]);
  const format = formats.get(key) ?? new Intl.DateTimeFormat(locale, { timeZone, hourCycle: "h23", ...options });
  formats.set(key, format);
  return format;
}

/**
 * @param {number} time
 * @param {string} zone
 * @param {Intl.DateTimeFormatOptions} options
 */
export const inZone = (time, zone, options) => formatOf(zone, options).format(time * 1000);

/**
 * Returns what a zone's clocks show, as 2026-03-02T09:00:00.
 * @param {number} time
 * @param {string} zone
 */
export function wallClock(time, zone) {
  const two = "2-digit";
  const format = formatOf(zone, { year: "numeric", month: two, day: two, hour: two, minute: two, second: two }, "en");
  const part = Object.fromEntries(format.formatToParts(time * 1000).map(({ type, value }) => [type, value]));
  return `${part.year.padStart(4, "0")}-${part.month}-${part.day}T${part.hour}:${part.minute}:${part.second}`;
}

/**
 * Returns how many seconds a zone's clocks are ahead of UTC.
 * @param {number} time
 * @param {string} zone
 */
const offsetAt = (time, zone) => Date.parse(`${wallClock(time, zone)}Z`) / 1000 - Math.floor(time);

/**
 * Returns when a zone's clocks show a date or a time. If they show it twice that is the
 * first, and if they skip it, it is as long after the skip.
 * @param {string} text such as 2026-03-02 or 2026-03-02T09:00
 * @param {string} zone
 * @param {number} daysLater on the calendar
 */
export function timeOf(text, zone, daysLater = 0) {
  const asUTC = Date.parse(text.includes("T") ? `${text}Z` : text) / 1000 + daysLater * day;
  if (Number.isNaN(asUTC)) return NaN;
  const candidates = [asUTC - day, asUTC + day].map((near) => asUTC - offsetAt(near, zone));
  return candidates.find((time) => time + offsetAt(time, zone) === asUTC) ?? candidates[0];
}

/**
 * Writes a time in RFC 3339, with the zone's offset.
 * @param {number} time
 * @param {string} zone
 */
export function withOffset(time, zone) {
  const offset = offsetAt(time, zone);
  const size = new Date(Math.abs(offset) * 1000).toISOString().slice(11, 16);
  return wallClock(time, zone) + (offset === 0 ? "Z" : `${offset < 0 ? "-" : "+"}${size}`);
}

/**
 * @param {number} time
 * @param {string} zone
 */
export const isMidnight = (time, zone) => wallClock(time - 1, zone).slice(0, 10) !== wallClock(time, zone).slice(0, 10);

/**
 * @param {number} time
 * @param {string} zone
 */
const date = (time, zone) => inZone(time, zone, { dateStyle: "medium" });

/**
 * @param {number} time
 * @param {string} zone
 */
const clock = (time, zone) => wallClock(time, zone).slice(11, time % 60 ? 19 : 16);

/**
 * @param {number} time
 * @param {string} zone
 */
export const moment = (time, zone) => `${date(time, zone)}, ${clock(time, zone)}`;

/**
 * Writes a stretch of time. Whole days are written as dates, with the last one included.
 * @param {number} start
 * @param {number} end
 * @param {string} zone
 */
export function stretch(start, end, zone) {
  const first = date(start, zone);
  const last = date(end - 1, zone);
  if (isMidnight(start, zone) && isMidnight(end, zone)) return first === last ? first : `${first} to ${last}`;
  return `${moment(start, zone)} to ${first === last ? clock(end, zone) : moment(end, zone)}`;
}

/** @param {string} zone */
export const zoneName = (zone) => zone === "UTC" ? zone : `${zone.replaceAll("_", " ")} time`;

/**
 * Returns about how many seconds a window such as 1h30m lasts.
 * @param {string} size
 */
export function lengthOf(size) {
  /** @type {Record<string, number>} */
  const units = { ms: 0.001, s: 1, m: 60, h: 3600, d: day, w: 7 * day, mo: 31 * day, y: 366 * day };
  return [...size.matchAll(/([\d.]+)([a-z]+)/g)].reduce((total, [, n, unit]) => total + Number(n) * units[unit], 0);
}

/**
 * Writes a length such as 1h30m as "1 hour 30 minutes", and one such as 1d as "day".
 * @param {string} size
 */
export function lengthInWords(size) {
  /** @type {Record<string, string>} */
  const units = { ms: "millisecond", s: "second", m: "minute", h: "hour", d: "day", w: "week", mo: "month", y: "year" };
  const parts = [...size.matchAll(/([\d.]+)([a-z]+)/g)].map(([, n, unit]) => `${n} ${units[unit]}${n === "1" ? "" : "s"}`);
  return parts.length === 1 ? parts[0].replace(/^1 /, "") : parts.join(" ");
}
