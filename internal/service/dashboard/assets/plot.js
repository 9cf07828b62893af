// What every chart shares: the theme's colours, its axes, and following its box's size.
import { inZone, timeOf, wallClock } from "./times.js";
import { compact } from "./units.js";

/** @param {string} name of a variable in base.css */
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** A uPlot that fills an element. */
export class Plot {
  /** @type {uPlot | undefined} */
  chart;
  /** The time axis follows this zone's calendar. Set it before the first show. */
  zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  unit = "";
  /** Whether each point is a day, whose date then goes under it, and not at its start. Set it likewise. */
  daily = false;
  /** The least seconds between two labels of the time axis. */
  leastStep = 0;

  /**
   * @param {HTMLElement} box
   * @param {AbortSignal} signal
   */
  constructor(box, signal) {
    this.box = box;
    const watcher = new ResizeObserver(() => this.chart?.setSize(this.#size()));
    watcher.observe(box);
    addEventListener("theme", () => this.chart?.redraw(), { signal });
    signal.addEventListener("abort", () => {
      watcher.disconnect();
      this.chart?.destroy();
    });
  }

  #size() {
    return { width: this.box.clientWidth, height: this.box.clientHeight };
  }

  /**
   * Shows data. Only the first call's options count.
   * @param {Omit<uPlot.Options, "width" | "height">} options
   * @param {uPlot.AlignedData} data
   */
  show(options, data) {
    if (this.chart) return this.chart.setData(data);
    // A board sets a larger font, to be read across a room.
    const em = Math.round(0.8 * (parseFloat(getComputedStyle(this.box).fontSize) || 15));
    const axis = {
      stroke: () => colour("muted"),
      font: `${em}px system-ui, sans-serif`,
      ticks: { show: false },
      grid: { stroke: () => colour("line"), width: 1 },
    };
    this.chart = new uPlot({
      ...this.#size(),
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { x: false, y: false } },
      tzDate: (time) => uPlot.tzDate(new Date(time * 1000), this.zone),
      axes: [{
        ...axis,
        grid: { show: false },
        space: (_, __, min, max, width) => Math.max(7 * em, Math.min(0.99 * this.leastStep / (max - min), 0.99) * width),
        size: 3.7 * em,
        ...this.daily && { splits: (_, __, min, max, step) => noons(min, max, step, this.zone) },
        values: (_, ticks, _axis, _space, step) => timeLabels(ticks, step, this.zone),
      }, {
        ...axis,
        space: 3.5 * em,
        size: (_, labels) => 20 + 0.62 * em * Math.max(3, ...(labels ?? []).map((label) => label.length)),
        values: (_, ticks) => ticks.map((tick) => compact(tick, this.unit)),
      }],
      ...options,
    }, data, this.box);
  }
}

/**
 * Returns the middles of the days between two times, about a step apart.
 * @param {number} from
 * @param {number} to
 * @param {number} step
 * @param {string} zone
 */
function noons(from, to, step, zone) {
  const first = `${wallClock(from, zone).slice(0, 10)}T12:00`;
  const days = Math.max(Math.round(step / 86400), 1);
  const length = Math.ceil((to - from) / 86400 / days);
  return Array.from({ length }, (_, i) => timeOf(first, zone, i * days)).filter((noon) => noon < to);
}

/**
 * @param {number[]} ticks
 * @param {number} step
 * @param {string} zone
 */
function timeLabels(ticks, step, zone) {
  const clocks = ticks.map((tick) => wallClock(tick, zone).split("T"));
  return ticks.map((tick, i) => {
    const day = inZone(tick, zone, step >= 28 * 86400 ? { month: "short", year: "numeric" } : { day: "numeric", month: "short" });
    if (step >= 86400) return day;
    const [date, time] = clocks[i];
    const clock = time.slice(0, step < 60 ? 8 : 5);
    return date !== clocks[i - 1]?.[0] ? `${clock}\n${day}` : clock;
  });
}
