// The budget as a viewer needs it: whether the numbers will keep coming, in plain words.
import { badge, fill, h } from "./dom.js";
import { percentMeter } from "./meter.js";
import { namedMoment } from "./parts.js";
import { lengthInWords } from "./times.js";

export class PlainBudget {
  element = h("section", { class: "card stack" });

  /** @param {Dataset} dataset */
  constructor(dataset) {
    this.dataset = dataset;
  }

  /** @param {Budget} b */
  show(b) {
    const { period, lifetime_epsilon: limit, lifetime_epsilon_left: left = 0 } = b;
    const shareLeft = limit === undefined ? undefined : b.lifetime_share_left ?? left / limit;
    const state = { closed: "in good order", warning: "running low", open: b.breaker_cause === "tripped" ? "paused" : "used up" }[b.breaker];
    fill(this.element,
      h("h1", {}, b.dataset, " ", badge(b.breaker, state)),
      h("p", { role: "status" }, outlook(b)),
      h("p", { class: "muted" }, "Each published number reveals a little about the people behind it, and the privacy budget caps the total. " +
        "Looking at numbers uses none of it."),
      period && h("div", {},
        h("h2", {}, `The budget for each ${lengthInWords(period.length)}`, h("small", {}, ` starts afresh at ${namedMoment(period.end, b.zone)}`)),
        percentMeter({ spent: period.share_spent, reserved: period.share_reserved, free: period.share_free }),
        h("p", { class: "muted" }, "What is reserved is set aside for the numbers that are published regularly.")),
      shareLeft !== undefined && h("div", {}, h("h2", {}, "The budget for all time"), percentMeter({ spent: 1 - shareLeft, free: shareLeft })));
  }
}

/** @param {Budget} b */
function outlook({ breaker, breaker_cause: cause, period, exhausts_at: end, zone }) {
  const past = "Earlier numbers can still be read.";
  if (cause === "tripped") return `An admin has paused publishing. ${past}`;
  if (breaker === "open" && cause === "period" && period) {
    return `The budget is used up for now, so some numbers are missing until ${namedMoment(period.end, zone)}. ${past}`;
  }
  if (breaker === "open") return `The budget is used up, so there will be no new numbers unless an admin raises it. ${past}`;
  if (end) return `There is budget for new numbers. At this rate it lasts until ${namedMoment(end, zone)}.`;
  return breaker === "warning" ? "There is budget for new numbers, but little is left for new questions." : "There is budget for new numbers, as usual.";
}
