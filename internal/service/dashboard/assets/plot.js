// What every chart shares: the theme's colours, its axes, and following its box's size.

/** @param {string} name of a variable in base.css */
export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

const compact = new Intl.NumberFormat(undefined, { notation: "compact", maximumSignificantDigits: 4 });

/** A uPlot that fills an element. */
export class Plot {
  /** @type {uPlot | undefined} */
  chart;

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
    const axis = {
      stroke: () => colour("muted"),
      font: "12px system-ui, sans-serif",
      ticks: { show: false },
      grid: { stroke: () => colour("line"), width: 1 },
    };
    this.chart = new uPlot({
      ...this.#size(),
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { x: false, y: false } },
      axes: [
        { ...axis, grid: { show: false }, space: 90, size: 44, values: timeLabels },
        { ...axis, size: 52, values: (_, ticks) => ticks.map((tick) => compact.format(tick)) },
      ],
      ...options,
    }, data, this.box);
  }
}

/** @type {uPlot.Axis.DynamicValues} */
function timeLabels(_, ticks, _axis, _space, step) {
  return ticks.map((tick, i) => {
    const date = new Date(tick * 1000);
    const day = step >= 28 * 86400
      ? date.toLocaleDateString(undefined, { month: "short", year: "numeric" })
      : date.toLocaleDateString(undefined, { day: "numeric", month: "short" });
    if (step >= 86400) return day;
    const second = step < 60 ? "2-digit" : undefined;
    const clock = date.toLocaleTimeString(undefined, { hourCycle: "h23", hour: "2-digit", minute: "2-digit", second });
    return i === 0 || new Date(ticks[i - 1] * 1000).getDate() !== date.getDate() ? `${clock}\n${day}` : clock;
  });
}
