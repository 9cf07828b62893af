// Finding the one number that stands for a metric, without adding up what does not add up.
import { pages, Problem } from "./api.js";
import { seconds } from "./dom.js";

/**
 * @typedef {object} Figure
 * @property {Row} row
 * @property {boolean} isSum of several windows, and not the latest alone
 * @property {boolean} isLargest of several groups, which have no total
 */

const hour = 3600;
const day = 24 * hour;
const mostSummed = 10_000; // windows, since every refresh adds them up again

export class FigureReader {
  /** Whether the service has refused a sum. It is not asked again, since each refusal is audited. */
  #refused = false;

  /**
   * @param {string} metric
   * @param {string[]} groups the only ones to read
   * @param {number} last the seconds to sum, or 0 for the latest window
   */
  constructor(metric, groups, last) {
    this.metric = metric;
    this.groups = groups;
    this.last = last;
  }

  /**
   * Returns the sum over the range if the value adds up, and else the latest window.
   * @param {Outline} outline
   * @param {string} value
   * @param {string | undefined} period of the dataset's budget
   * @returns {Promise<Figure | undefined>}
   */
  async read({ newest, adds, columns }, value, period) {
    if (!newest) return undefined;
    const start = seconds(newest.start);
    const end = seconds(newest.end);
    const sum = adds?.includes(value) && !this.#refused ? this.#choose(await this.#sum(start, end, value), value, true) : undefined;
    if (sum) return sum;
    // The running total before is only a smaller part of the same, so one is set beside the last period's.
    const compare = columns.running && period || "previous";
    return this.#choose(await this.#rowsEnding(end, { from: String(start), to: String(start + 1), compare, by: value }), value, false);
  }

  /**
   * Returns the rows of the sum of the whole windows that the range holds, or none if that is not several.
   * @param {number} start of the latest window
   * @param {number} end
   * @param {string} value
   */
  async #sum(start, end, value) {
    // Days are counted on the calendar, where one can be an hour longer or shorter.
    const isInDays = end - start > 20 * hour;
    const window = isInDays ? Math.round((end - start) / day) * day : end - start;
    // Of a range with too many windows, the last day or hour is summed. The figure says what time it is of.
    const range = [this.last, day, hour].find((length) => length <= this.last && length / window < mostSummed) ?? 0;
    const length = Math.floor(range / window) * window;
    const differInLength = window >= 28 * day; // as months do, so that no length holds a whole number of them
    if (length <= window || differInLength) return [];
    const slack = isInDays ? hour : 0;
    try {
      return await this.#rowsEnding(end, {
        from: String(end - length - slack),
        to: String(end - length + slack + 1),
        trailing: isInDays ? `${length / day}d` : `${length}s`,
        compare: "previous",
        by: value,
      });
    } catch (error) {
      if (!(error instanceof Problem) || error.status !== 400) throw error;
      this.#refused = true; // as when an earlier version had longer windows
      return [];
    }
  }

  /**
   * Returns a stretch's total and its largest group. The service ranks by the release, so serving noise cannot swap two groups.
   * @param {number} end
   * @param {Record<string, string>} options
   */
  async #rowsEnding(end, options) {
    const query = [...Object.entries(options), ["top", "1"], ...this.groups.map((group) => ["group", group])];
    /** @type {Row[][]} */
    const read = [];
    for await (const response of pages(this.metric, query)) read.push((await response.json()).rows);
    return read.flat().filter((row) => seconds(row.end) === end);
  }

  /**
   * Groups are never added together: the sum would lack the hidden ones, and count a person in each.
   * @param {Row[]} rows of one stretch
   * @param {string} value
   * @param {boolean} isSum
   * @returns {Figure | undefined}
   */
  #choose(rows, value, isSum) {
    const total = rows.find((row) => row.total);
    if (total) return { row: total, isSum, isLargest: false };
    const row = rows.find(({ values }) => values?.[value]) ?? rows[0];
    /** @param {string} field */
    const hasOneLabel = (field) => this.groups.filter((group) => group.startsWith(`${field}:`)).length === 1;
    return row && { row, isSum, isLargest: !Object.keys(row.group ?? {}).every(hasOneLabel) };
  }
}
