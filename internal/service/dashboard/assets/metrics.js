// The list of metrics, beside the one that is chosen.
import { call, keepUpToDate, listMetrics } from "./api.js";
import { fill, h } from "./dom.js";
import { Explorer } from "./explorer.js";
import { lengthInWords } from "./times.js";

/**
 * @param {Page} page
 * @param {string} name
 */
export function metricsPage(page, name) {
  const list = h("nav", { class: "metric-list", "aria-label": "Metrics" });
  const content = h("section", { class: "stack" });
  page.main.append(h("div", { class: "with-list" }, list, content));
  /** @type {Explorer | undefined} */
  let explorer;
  /** @type {Unregistered[]} */
  let past = [];
  let names = /** @type {string | undefined} */ (undefined);
  keepUpToDate(page.signal, async () => {
    const metrics = await listMetrics();
    // No run can use the store while the service has it, so the past ones change only with the registered ones.
    const registered = metrics.map((m) => m.name);
    if (names !== registered.join()) {
      /** @type {Unregistered[]} */
      const released = (await call("GET results")).metrics;
      past = released.filter((m) => !registered.includes(m.name));
      names = registered.join();
    }
    if (page.signal.aborted) return;
    const all = [...metrics, ...past];
    name ||= all[0]?.name ?? ""; // once chosen it stays, whatever is registered later
    const metric = all.find((m) => m.name === name);
    fill(list,
      metrics.map((m) => linkTo(m, m === metric)),
      past.length > 0 && h("h2", {}, "Past results"),
      past.map((m) => linkTo(m, m === metric)));
    if (!metric) {
      explorer?.close();
      explorer = undefined;
      return fill(content, h("div", { class: "card empty" },
        h("h1", {}, name ? `There is no metric ${name}` : "No metrics yet"),
        page.me.role === "viewer"
          ? h("p", {}, "An analyst can register one.")
          : h("a", { class: "button primary", href: "#/new" }, "Register one")));
    }
    if (!explorer) {
      explorer = new Explorer(page, metric);
      content.replaceChildren(...explorer.parts);
    }
    await explorer.update(metric);
  });
}

/**
 * @param {Metric | Unregistered} metric
 * @param {boolean} chosen
 */
function linkTo(metric, chosen) {
  const notes = [metric.dataset];
  if ("plan" in metric) notes.push(`every ${lengthInWords(metric.every ?? metric.window)}`);
  if ("plan" in metric && metric.state !== "running") notes.push(metric.state);
  return h("a", { href: `#/metrics/${metric.name}`, "aria-current": chosen && "true" },
    h("strong", {}, metric.name),
    h("small", {}, notes.join(" · ")));
}
