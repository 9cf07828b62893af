// A budget's parts, as numbers and as a bar.
import { h, number, percent, tile } from "./dom.js";

/** @param {NonNullable<Budget["period"]>} period */
export function periodMeter(period) {
  if (!period.rho) return meter({ spent: period.epsilon_spent, reserved: period.epsilon_reserved, free: period.epsilon_free });
  return shareMeter({ spent: period.share_spent, reserved: period.share_reserved, free: period.share_free }, period.epsilon_spent, period.epsilon);
}

/** @param {Record<string, number>} shares */
export const percentMeter = (shares) => meter(shares, (name, share) => tile(name, percent(share)));

/**
 * Under zCDP it is shares that add up, so the meter shows those, with the epsilon that they amount to.
 * @param {Record<string, number>} shares
 * @param {number} spent
 * @param {number} limit
 */
export function shareMeter(shares, spent, limit) {
  return [...percentMeter(shares),
    h("p", { class: "muted" }, `What is spent amounts to epsilon ${number(spent)} of ${number(limit)}.`)];
}

/**
 * @param {Record<string, number>} parts
 * @param {(name: string, amount: number) => HTMLElement} tileOf
 */
export function meter(parts, tileOf = (name, epsilon) => tile(`epsilon ${name}`, number(epsilon))) {
  const entries = Object.entries(parts);
  return [
    h("div", { class: "tiles" }, entries.map(([name, amount]) => tileOf(name, amount))),
    h("div", { class: "meter" }, entries.map(([name, amount]) => {
      const part = h("i", { class: `is-${name}`, title: name });
      part.style.flexGrow = String(amount * 1e9);
      return part;
    })),
  ];
}
