// A board, or every metric at once, for a screen that nobody touches.
import { keepUpToDate } from "./api.js";
import { fill, h } from "./dom.js";
import { Grid } from "./grid.js";
import { boardAddress, Following, noSuchBoard, rangeInWords } from "./saved.js";
import { Screens } from "./screens.js";

/**
 * @param {Page} page
 * @param {string} only the metrics' names with commas between, or "" for all
 */
export function wallPage(page, only) {
  /** @type {Map<string, BoardPanel>} by metric, since a card lasts as long as its panel */
  const panels = new Map();
  showWall(page, "#/metrics", "There is no metric to show.", async (metrics) => {
    const names = metrics.map(({ name }) => name).filter((name) => !only || only.split(",").includes(name));
    const size = names.length > 4 ? "medium" : "large";
    const shown = names.map((metric) => panels.get(metric) ?? { metric });
    for (const panel of shown) {
      panel.size = size;
      panels.set(panel.metric, panel);
    }
    return { title: "", panels: shown };
  });
}

/**
 * @param {Page} page
 * @param {string} id
 * @param {number | undefined} last in place of the board's own range
 */
export function boardWall(page, id, last) {
  const following = new Following(id);
  showWall(page, boardAddress(id, "", last), noSuchBoard, async () => {
    const board = await following.refresh();
    return board ? { ...board, last: last ?? board.last } : { title: "", panels: [] };
  });
}

/**
 * @param {Page} page
 * @param {string} back the address that Leave goes to
 * @param {string} whyEmpty
 * @param {(metrics: Metric[]) => Promise<Layout>} layoutOf
 */
function showWall({ main, signal }, back, whyEmpty, layoutOf) {
  document.body.dataset.page = "wall";
  sessionStorage.setItem("wall", location.hash);
  signal.addEventListener("abort", () => sessionStorage.removeItem("wall"));
  const grid = new Grid(signal);
  const title = h("h1");
  const empty = h("p", { class: "card empty", hidden: true }, whyEmpty);
  const screens = new Screens(grid.element, signal);
  main.append(
    grid.warning.element,
    h("header", { class: "wall-heading" },
      title,
      screens.label,
      h("button", { class: "quiet", click: () => document.fullscreenElement ? leaveFullScreen() : enterFullScreen() }, "Full screen"),
      h("a", { class: "button quiet", href: back, click: leaveFullScreen }, "Leave")),
    empty,
    grid.element);
  keepUpToDate(signal, async () => {
    await grid.refresh();
    const layout = await layoutOf(grid.metrics);
    fill(title, layout.title, layout.last !== undefined && h("small", {}, ` ${rangeInWords(layout.last)}`));
    empty.hidden = layout.panels.length > 0;
    await grid.show(layout);
    screens.fit();
  });
}

/** Reports whether the tab showed a wall that nobody has left. It is reloaded when its session or token ends. */
export const wasWall = () => sessionStorage.getItem("wall") === location.hash;

/** A browser may refuse, and the wall then fills only its window. */
export const enterFullScreen = () => document.documentElement.requestFullscreen?.().catch(() => {});

const leaveFullScreen = () => document.fullscreenElement && document.exitFullscreen();
