// All of an answer's rows, a page at a time.
import { fill, h, labelled, seconds, table } from "./dom.js";
import { counted } from "./parts.js";
import { stretch, zoneName } from "./times.js";
import { cell, footnotes } from "./values.js";

// An answer can have hundreds of thousands of rows, which no browser lays out at once.
const rowsOnAPage = 1000;

/**
 * @param {QueryReply} reply
 * @param {string} zone
 */
export function answerTable({ rows = [], columns }, zone) {
  const groups = columns?.groups ?? [];
  const measures = columns?.values ?? [];
  const search = h("input", { type: "search", name: "find", autocomplete: "off" });
  const previous = h("button", { click: () => show(first - rowsOnAPage) }, "Previous");
  const next = h("button", { click: () => show(first + rowsOnAPage) }, "Next");
  const place = h("div");
  let first = 0;

  /** @param {Row} row */
  const line = (row) => [
    // A running total counts from the start of its period.
    stretch(seconds(row.since ?? row.start), seconds(row.end), zone) + (row.partial ? " (partial)" : ""),
    ...groups.map((field) => row.total ? h("strong", {}, "All groups") : h("bdi", {}, row.group?.[field] === "" ? "(empty)" : row.group?.[field] ?? "–")),
    ...(measures.length ? measures : [""]).map((name) => cell(row, name)),
  ];

  /** @param {number} from the index of the first row to show */
  function show(from) {
    first = from;
    const wanted = search.value.trim().toLowerCase();
    const found = wanted ? rows.filter(({ group = {} }) => Object.values(group).some((label) => label.toLowerCase().includes(wanted))) : rows;
    const shown = found.slice(first, first + rowsOnAPage);
    previous.disabled = first === 0;
    next.disabled = first + shown.length >= found.length;
    const isWhole = shown.length === found.length;
    previous.hidden = isWhole;
    next.hidden = isWhole;
    const which = isWhole ? "" : `${(first + 1).toLocaleString()} to ${(first + shown.length).toLocaleString()} of `;
    const caption = `${which}${counted(found.length, "row")}. Each number has its 95% interval, after ± or in brackets.`;
    const header = [`When (${zoneName(zone)})`, ...groups, ...measures.length ? measures : ["Status"]];
    fill(place, table(caption, header, shown.map(line), 1 + groups.length));
  }

  search.addEventListener("input", () => show(0));
  show(0);
  return h("section", { class: "card stack answer" },
    h("div", { class: "row toolbar" }, groups.length > 0 && labelled("Find a group", search), previous, next),
    place,
    footnotes(rows, measures));
}
