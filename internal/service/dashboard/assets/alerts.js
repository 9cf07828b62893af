// The alerts that are firing, and the latest that are over.
import { call, keepUpToDate } from "./api.js";
import { badge, fill, h, table } from "./dom.js";
import { heading, inLocalTime, localMoment, section } from "./parts.js";

/** @param {Page} page */
export async function alertsTab({ signal }) {
  const firing = h("div", { class: "firing" });
  const resolved = h("div", { class: "resolved" });
  keepUpToDate(signal, async () => {
    /** @type {{firing: Alert[], resolved: Alert[]}} */
    const alerts = await call("GET alerts");
    fill(firing, alerts.firing.length === 0
      ? h("p", {}, "No alert is firing.")
      : table(inLocalTime, ["Severity", "Alert", "Since"], alerts.firing.map(line)));
    fill(resolved, alerts.resolved.length === 0
      ? h("p", { class: "muted" }, "None has been resolved yet.")
      : table(inLocalTime, ["Severity", "Alert", "From", "Until"], alerts.resolved.map(line)));
  });
  return [
    heading("Alerts", "These are what the service sends to on-call. An alert is resolved when its cause is gone."),
    section("Firing", firing),
    section("Resolved", resolved),
  ];
}

/** @param {Alert} alert */
function line({ name, severity, summary, since, resolved }) {
  const look = severity === "critical" ? "open" : "warning";
  return [
    badge(resolved ? "over" : look, severity),
    h("div", {}, h("strong", {}, name.replace(/^Noisefloor/, "")), h("p", {}, summary)),
    localMoment(since),
    ...resolved ? [localMoment(resolved)] : [],
  ];
}
