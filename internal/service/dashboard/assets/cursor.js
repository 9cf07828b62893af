// Choosing one window of a chart, by pointer, touch or keys.

/** @typedef {import("./history.js").Frame} Frame */

// A pointer that was left on a wall's chart must not hold an old window up for ever.
const patience = 15_000;

export class Cursor {
  /** @type {Frame[]} one for each of the plot's points */
  frames = [];
  /** @type {number | undefined} the start of the window that the keys or a finger chose */
  #held;
  #resting = 0;

  /** @param {import("./plot.js").Plot} plot */
  constructor(plot) {
    this.plot = plot;
    const { box } = plot;
    box.addEventListener("keydown", (event) => this.#press(event));
    box.addEventListener("pointerdown", (event) => this.#point(event));
    box.addEventListener("pointermove", (event) => this.#point(event));
    box.addEventListener("blur", () => this.#letGo());
  }

  /** @returns {Frame | undefined} */
  get chosen() {
    return this.frames[this.plot.chart?.cursor.idx ?? -1];
  }

  /** Goes back to the window that was chosen, since the windows move along as others close. */
  follow() {
    const frame = this.frames.find(({ start }) => start === this.#held);
    if (frame) this.#choose(frame);
  }

  /** @param {PointerEvent} event */
  #point(event) {
    clearTimeout(this.#resting);
    this.#resting = setTimeout(() => this.#letGo(), patience);
    this.#held = undefined;
    const { chart } = this.plot;
    if (!chart || event.pointerType === "mouse") return; // which uPlot follows itself
    const frame = this.frames[chart.posToIdx(event.clientX - chart.over.getBoundingClientRect().left)];
    if (frame) this.#choose(frame);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.key === "Escape") return this.#letGo();
    const frames = this.frames.filter((frame) => frame.status !== "absent");
    const at = frames.findIndex((frame) => frame.start === this.chosen?.start);
    const newest = frames.findLastIndex((frame) => frame.status !== "pending");
    const places = { ArrowLeft: at < 0 ? newest : at - 1, ArrowRight: at < 0 ? 0 : at + 1, Home: 0, End: newest };
    const frame = frames[places[/** @type {keyof typeof places} */ (event.key)]];
    if (!frame) return;
    event.preventDefault();
    clearTimeout(this.#resting);
    this.#choose(frame);
  }

  /** @param {Frame} frame */
  #choose(frame) {
    this.#held = frame.start;
    this.plot.chart?.setCursor({ left: this.plot.chart.valToPos((frame.start + frame.end) / 2, "x"), top: 0 });
  }

  #letGo() {
    this.#held = undefined;
    this.plot.chart?.setCursor({ left: -10, top: -10 });
  }
}
