// The boards that the service keeps, and their addresses.
import { call, Problem, request } from "./api.js";
import { lengthInWords } from "./times.js";
import { ranges } from "./view.js";

export const mostPanels = 24;
export const usualLast = 7 * 86400;

/** @returns {Promise<Board[]>} */
export const listBoards = async () => (await call("GET boards")).boards;

/**
 * @param {string} id
 * @returns {Promise<Board | undefined>} undefined if there is none that this reader sees
 */
export async function getBoard(id) {
  try {
    return await call(`GET boards/${encodeURIComponent(id)}`);
  } catch (error) {
    if (error instanceof Problem && error.status === 404) return undefined;
    throw error;
  }
}

/**
 * Makes a board, or changes one that has not changed since it was read.
 * @param {Layout} layout
 * @param {Pick<Board, "id" | "revision">} [read]
 * @returns {Promise<Board>}
 */
export function saveBoard({ title, last, panels }, read) {
  if (!read) return call("POST boards", { title, last, panels });
  return call(`PUT boards/${read.id}`, { title, last, panels, revision: read.revision });
}

/** @param {string} id */
export const deleteBoard = (id) => request(`DELETE boards/${id}`);

/**
 * @param {string} id
 * @param {"" | "edit" | "wall"} mode
 * @param {number} [last] in place of the board's own range
 */
export const boardAddress = (id, mode = "", last = undefined) => `#/boards/${id}${mode && "/"}${mode}${last ? `?last=${last}` : ""}`;

/** @param {number} last seconds */
export function rangeInWords(last) {
  /** @type {[number, string][]} */
  const units = [[86400, "d"], [3600, "h"], [60, "m"], [1, "s"]];
  const [length, unit] = units.find(([length]) => last % length === 0) ?? [1, "s"];
  return `Last ${ranges.find(([seconds]) => seconds === last)?.[1] ?? lengthInWords(`${last / length}${unit}`)}`;
}

/**
 * Returns the options of a menu of ranges.
 * @param {number[]} others to offer beside the usual ones
 */
export function rangeOptions(...others) {
  const lengths = new Set([...ranges.map(([last]) => last), 14 * 86400, 90 * 86400, ...others]);
  return [...lengths].sort((a, b) => a - b).map((last) => [String(last), rangeInWords(last)]);
}

/** Follows a board. It keeps the object that it has while nothing changes, so that the cards last. */
export class Following {
  /** @type {Board | undefined} */
  board;

  /** @param {string} id */
  constructor(id) {
    this.id = id;
  }

  async refresh() {
    const board = await getBoard(this.id);
    if (board?.revision !== this.board?.revision) this.board = board;
    return this.board;
  }
}

export const noSuchBoard = "This board has been deleted, or it shows only datasets that you do not reach.";
