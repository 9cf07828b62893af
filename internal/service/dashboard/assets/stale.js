// Saying when a metric's numbers are no longer live. All of it follows from statuses and from what is due.
import { fill, h, seconds } from "./dom.js";
import { releasingVersion } from "./history.js";
import { moment, zoneName } from "./times.js";

/**
 * Returns a few words on why a metric gets no new numbers, or "" if it does.
 * @param {Metric | Unregistered} metric
 */
export function whyNotLive(metric) {
  if (!("plan" in metric)) return "past results";
  const { overdue_since: overdue, state, waiting } = releasingVersion(metric);
  if (overdue) return waiting?.length ? "files overdue" : "overdue";
  return { running: "", pending: "", suspended: "suspended", stopped: "out of budget", ended: "ended" }[state];
}

/** A warning that stays in view while any of a page's metrics is overdue. */
export class OverdueWarning {
  element = h("div", { class: "overdue", role: "alert", hidden: true });

  /**
   * @param {Metric[]} metrics those on the page
   * @param {Dataset[]} datasets
   */
  update(metrics, datasets) {
    const live = metrics.map(releasingVersion);
    const late = live.filter((version) => version.overdue_since);
    this.element.hidden = late.length === 0;
    if (late.length === 0) return fill(this.element);
    const [first] = late.toSorted((a, b) => seconds(a.overdue_since ?? "") - seconds(b.overdue_since ?? ""));
    const zone = datasets.find(({ name }) => name === first.dataset)?.zone ?? "UTC";
    const due = `${moment(seconds(first.overdue_since ?? ""), zone)} (${zoneName(zone)})`;
    fill(this.element,
      h("strong", {}, `${late.length === live.length ? "These" : "Some of these"} numbers are not live.`),
      ` ${first.waiting?.length ? "Files" : "New results"} were due at ${due}, and have not come. Tell whoever runs the service.`);
  }
}
