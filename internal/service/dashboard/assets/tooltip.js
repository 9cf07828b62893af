// A box of details that follows a pointer, a finger or the keyboard's focus.
import { fill, h } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */

const gap = 14;

export class Tooltip {
  element = h("div", { class: "tooltip", role: "status", hidden: true });

  /**
   * Shows it beside a point of the viewport, and within the element that holds it.
   * @param {number} x
   * @param {number} y
   * @param {(Child | Child[])[]} content
   */
  show(x, y, ...content) {
    const { element } = this;
    fill(element, ...content);
    element.hidden = false;
    const room = element.offsetParent?.getBoundingClientRect();
    if (!room) return;
    const fitsRight = x + gap + element.offsetWidth <= room.right;
    const left = fitsRight ? x + gap : x - gap - element.offsetWidth;
    element.style.left = `${Math.max(0, left - room.left)}px`;
    element.style.top = `${Math.max(0, Math.min(y - room.top, room.height - element.offsetHeight))}px`;
  }

  hide() {
    this.element.hidden = true;
  }

  /**
   * Makes an element show some content while it is pointed at or has the focus, which a tap gives it.
   * @template {HTMLElement} Target
   * @param {Target} target
   * @param {() => Child[]} content
   */
  explains(target, content) {
    target.tabIndex = 0;
    target.addEventListener("pointermove", (event) => this.show(event.clientX, event.clientY + gap, content()));
    target.addEventListener("pointerleave", (event) => event.pointerType === "touch" || this.hide());
    target.addEventListener("focus", () => {
      const box = target.getBoundingClientRect();
      this.show(box.left + box.width / 2, box.bottom, content());
    });
    target.addEventListener("blur", () => this.hide());
    target.addEventListener("keydown", (event) => event.key === "Escape" && this.hide());
    return target;
  }
}
