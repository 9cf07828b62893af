// A picture's rows as a CSV file. Each answer of the API has fresh serving noise,
// so the rows that the page holds are written as they are, and never fetched again.
import { h, seconds } from "./dom.js";
import { joined, keyOf } from "./history.js";
import { wallClock, withOffset } from "./times.js";

/** @typedef {import("./history.js").History} History */

/**
 * Returns a history's rows, with those of the groups and windows that were too many to draw.
 * @param {History} history
 */
export async function everyRow(history) {
  /** @param {Row} row */
  const identity = (row) => [row.start, row.end, row.total, keyOf(row)].join();
  const held = new Map(history.frames.flatMap((frame) => frame.served).map((row) => [identity(row), row]));
  const query = [...history.query.filter(([name]) => name !== "top" && name !== "by"), ["limit", "100000"]];
  let { columns } = history;
  const pages = [];
  for await (const page of history.read(history.span, query)) {
    pages.push(page.rows.map((row) => held.get(identity(row)) ?? row));
    columns = joined(columns, page.columns);
  }
  return { rows: pages.flat(), columns };
}

/**
 * Writes a cell. Anyone may have written a label, so no spreadsheet may run it and no terminal act on it.
 * Where lists are written with semicolons, a spreadsheet starts a cell after each of those too.
 * @param {string | number | boolean | undefined} value
 */
function written(value = "") {
  if (typeof value !== "string") return String(value);
  const text = value
    .replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`)
    .replace(/^(?= *[-=+@＝＋－＠])(?!-\d+(\.\d+)?$)/, "'")
    .replace(/;(?=[ "]*[-=+@＝＋－＠])/g, ";'");
  return /[",]|^ /.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/**
 * Returns the lines of a file with the columns of the API's CSV, but with times in a zone, which the last one names.
 * @param {string} metric
 * @param {Row[]} rows
 * @param {Columns} columns
 * @param {string} zone
 */
function linesOf(metric, rows, columns, zone) {
  /** @type {Map<string, (row: Row) => string | number | boolean | undefined>} */
  const cells = new Map();
  /**
   * @param {string} name
   * @param {(row: Row) => string | number | boolean | undefined} read
   * @param {string} prefix for a name that is taken
   */
  const add = (name, read, prefix = "row_") => {
    while (cells.has(name)) name = prefix + name;
    cells.set(name, read);
  };
  const instants = new Set(rows.flatMap((row) => [row.start, row.end, row.since ?? row.start]));
  const local = new Map([...instants].map((time) => [time, withOffset(seconds(time), zone)]));
  const values = columns.values ?? [];

  add("metric", () => metric);
  add("start", (row) => local.get(row.start));
  add("end", (row) => local.get(row.end));
  add("status", (row) => row.status);
  add("partial", (row) => row.partial ?? false);
  if (columns.running) add("since", (row) => local.get(row.since ?? ""));
  if (columns.summed) add("suppressed_windows", (row) => row.suppressed_windows ?? 0);
  if (columns.totals) add("total", (row) => row.total ?? false);
  if (columns.rest) add("rest", (row) => row.rest ?? false);
  for (const field of columns.groups ?? []) add(field, (row) => row.group?.[field], "group_");
  for (const name of values) {
    add(name, (row) => row.values?.[name]?.value, "value_");
    add(`${name}_low`, (row) => row.values?.[name]?.low, "value_");
    add(`${name}_high`, (row) => row.values?.[name]?.high, "value_");
  }
  if (rows.some((row) => row.bounds)) add("runs_low", (row) => values.filter((name) => row.bounds?.[name]?.runs_low).join(" "));
  add("zone", () => zone);

  const readers = [...cells.values()];
  return [[...cells.keys()], ...rows.map((row) => readers.map((read) => read(row)))].map((line) => `${line.map(written).join()}\n`);
}

/**
 * Saves some rows, in a file that is named for their days and zone.
 * @param {string} metric
 * @param {{rows: Row[], columns: Columns}} results
 * @param {string} zone
 */
export function saveCSV(metric, { rows, columns }, zone) {
  const ends = rows.length > 0 ? [seconds(rows[0].start), seconds(rows[rows.length - 1].end) - 1] : [];
  const days = new Set(ends.map((time) => wallClock(time, zone).slice(0, 10)));
  const href = URL.createObjectURL(new Blob(linesOf(metric, rows, columns, zone), { type: "text/csv" }));
  h("a", { href, download: `${[metric, ...days, zone.replaceAll("/", "-")].join("_")}.csv` }).click();
  URL.revokeObjectURL(href);
}
