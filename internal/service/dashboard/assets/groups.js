// The table of one window's groups, with the headings and values that it had at the time.
import { table } from "./dom.js";
import { fieldsOf, versionAt } from "./history.js";
import { familyOf } from "./outputs.js";
import { zoneName } from "./times.js";
import { cell, footnotes, label, ranked, status } from "./values.js";
import { timeCovered } from "./words.js";

/**
 * @param {import("./history.js").Frame} frame
 * @param {import("./panel.js").Scene} scene
 * @param {object} of
 * @param {Metric | Unregistered} of.metric
 * @param {string[]} of.outputs the values of all the windows
 * @param {(row: Row) => string} of.dotOf
 */
export function groupsTable(frame, { measure, unit, order, zone, mostGroups }, { metric, outputs, dotOf }) {
  const version = versionAt(metric, frame);
  /** @param {string} name */
  const isOfWindow = (name) => frame.served.some((row) => row.values?.[name]) ||
    (version?.plan?.outputs.includes(name) ?? (familyOf(name) === name && version?.measures.some((m) => m.name === name && !m.hidden)));
  const own = outputs.filter(isOfWindow);
  const measures = own.length > 0 ? own : [measure];
  const fields = (fieldsOf(frame) ?? version?.group_by ?? []).toSorted((a, b) => order.indexOf(a) - order.indexOf(b));

  const listed = ranked(frame, [measures.includes(measure) ? measure : measures[0]]).slice(0, mostGroups);
  if (frame.total) listed.push(frame.total);
  /** @type {import("./dom.js").Child[][]} */
  const rows = listed.map((row) => [label(row, order, dotOf(row)), ...measures.map((name) => cell(row, name, name === measure ? unit : ""))]);
  const why = frame.status;
  if (rows.length === 0 && why !== "released" && why !== "absent") rows.push(["–", ...measures.map(() => status(why))]);

  const hasVersions = "plan" in metric && metric.earlier && version;
  const caption = `${timeCovered(frame, zone)} · ${zoneName(zone)}${hasVersions ? ` · version ${version.version}` : ""}`;
  return [table(caption, [fields.join(" · "), ...measures], rows, 1), ...footnotes(listed, measures)];
}
