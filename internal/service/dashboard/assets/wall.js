// Every metric at once, for a screen that nobody touches.
import { keepUpToDate, listMetrics } from "./api.js";
import { h } from "./dom.js";
import { chartIdentity } from "./history.js";
import { chartKey, Panel } from "./panel.js";
import { viewOf } from "./view.js";

/**
 * @param {Page} page
 * @param {string} only the metrics' names with commas between, or "" for all
 */
export function wallPage({ main, signal }, only) {
  const grid = h("div", { class: "wall" });
  main.append(grid, h("footer", { class: "row toolbar" },
    chartKey(),
    h("button", { class: "quiet", click: toggleFullScreen }, "Full screen"),
    h("a", { class: "button quiet", href: "#/metrics" }, "Leave")));
  /** @type {Panel[]} */
  let panels = [];
  let shown = /** @type {string | undefined} */ (undefined);
  let replacing = new AbortController();
  keepUpToDate(signal, async () => {
    const metrics = (await listMetrics()).filter(({ name }) => !only || only.split(",").includes(name));
    const wanted = metrics.map(chartIdentity).join();
    if (wanted !== shown) {
      replacing.abort();
      replacing = new AbortController();
      shown = wanted;
      panels = metrics.map((metric) => new Panel(metric, viewOf({ metric: metric.name }), undefined, AbortSignal.any([signal, replacing.signal]), 6));
      grid.replaceChildren(...panels.map(cardOf));
      if (panels.length === 0) grid.append(h("p", { class: "card empty" }, "There is no metric to show."));
    }
    await Promise.all(panels.map((panel, i) => panel.update(metrics[i])));
  });
}

function toggleFullScreen() {
  return document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen();
}

/** @param {Panel} panel */
function cardOf({ source, subtitle, element, groups }) {
  return h("section", { class: "card" },
    h("h2", {}, source.metric.name, h("small", {}, ` ${subtitle}`)),
    element,
    groups);
}
