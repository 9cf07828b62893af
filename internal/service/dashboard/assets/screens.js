// Nobody scrolls a wall. So rows that do not fit on the screen take turns on it, and a picture that is too large shrinks.
import { h } from "./dom.js";

const turnEvery = 20_000; // milliseconds

/** The smaller sizes of text that a picture is tried in, in em. */
const scales = [0.9, 0.8, 0.7, 0.6, 0.5, 0.4];

/** A phone is in someone's hand, so its pictures scroll and keep their size. */
const isPhone = matchMedia("(width < 860px)");

export class Screens {
  label = h("span", { class: "muted" });
  #turn = 0;

  /**
   * @param {HTMLElement} box whose children are the rows
   * @param {AbortSignal} signal
   */
  constructor(box, signal) {
    this.box = box;
    const timer = setInterval(() => {
      this.#turn++;
      this.fit();
    }, turnEvery);
    signal.addEventListener("abort", () => clearInterval(timer));
    addEventListener("resize", () => this.fit(), { signal });
  }

  get #rows() {
    return /** @type {HTMLElement[]} */ ([...this.box.children]);
  }

  /** Shows the rows whose turn it is. On a phone the box grows with them, so they all fit. */
  fit() {
    const rows = this.#rows;
    for (const row of rows) this.#shrink(row);
    // Headlines at the top stay on every screen, if there is room.
    const [first, ...others] = rows;
    const keepsFirst = others.length > 0 && !first.querySelector(":scope > :not(.is-headline)") && others.every((row) => this.#fits([first, row]));
    const kept = keepsFirst ? [first] : [];
    /** @type {HTMLElement[][]} */
    const screens = [];
    for (const row of rows.slice(kept.length)) {
      const screen = screens.at(-1);
      if (screen && this.#fits([...screen, row])) screen.push(row);
      else screens.push([...kept, row]);
    }
    const current = this.#turn % screens.length;
    this.#showOnly(screens[current] ?? []);
    this.label.textContent = screens.length > 1 ? `Screen ${current + 1} of ${screens.length}` : "";
  }

  /** @param {HTMLElement[]} shown */
  #showOnly(shown) {
    for (const row of this.#rows) row.hidden = !shown.includes(row);
  }

  /**
   * Tries some rows. Nothing is painted until the script has finished, so no trial is seen.
   * @param {HTMLElement[]} rows
   */
  #fits(rows) {
    this.#showOnly(rows);
    return this.box.scrollHeight <= this.box.clientHeight + 1;
  }

  /**
   * Makes each of a row's pictures as large as it can be, without being cut off at the side or the foot.
   * @param {HTMLElement} row
   */
  #shrink(row) {
    this.#showOnly([row]);
    const pictures = /** @type {HTMLElement[]} */ ([...row.querySelectorAll(".card-body")]);
    /** @param {Element} part */
    const isTooWide = (part) => part.scrollWidth > part.clientWidth + 1;
    for (const picture of pictures) picture.style.fontSize = "";
    if (isPhone.matches) return;
    for (const scale of scales) {
      const tooLarge = this.#fits([row]) ? pictures.filter((picture) => [...picture.querySelectorAll(".scrolls, .bins, .bars")].some(isTooWide)) : pictures;
      if (tooLarge.length === 0) return;
      for (const picture of tooLarge) picture.style.fontSize = `${scale}em`;
    }
  }
}
