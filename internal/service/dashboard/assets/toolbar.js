// The controls of a metric's page. They change nothing themselves: each hands on the state that it stands for.
import { fill, h, labelled, select } from "./dom.js";
import { familyOf, familyPicture } from "./outputs.js";
import { backwards } from "./panel.js";
import { isMidnight, timeOf, wallClock, zoneName } from "./times.js";
import { pictures, ranges, rollups } from "./view.js";

/** @typedef {import("./source.js").Source} Source */
/** @typedef {{view: import("./view.js").View, range: import("./view.js").Range | undefined, showsTotal: boolean}} State */

const units = ["EUR", "USD", "GBP", "JPY", "%", "ms", "s"];

export class Toolbar {
  #controls = h("div", { class: "row" });
  #chips = h("div", { class: "row chips" });
  #problem = h("p", { class: "problem", role: "alert" });
  element = h("div", { class: "stack controls" }, this.#controls, this.#chips, this.#problem);
  /** @type {Map<string, {labels: Set<string>, list: HTMLDataListElement}>} by field, the labels seen so far */
  #seen = new Map();
  #shown = "";
  /** @type {State | undefined} the newest, since a control can be used before the last change has been drawn */
  #state;

  /** @param {(state: State) => void} go */
  constructor(go) {
    this.go = go;
  }

  /**
   * @param {Partial<State>} parts
   * @param {Partial<import("./view.js").View>} [ofView]
   */
  #change(parts, ofView) {
    if (!this.#state) return;
    this.#state = { ...this.#state, ...parts, view: { ...this.#state.view, ...ofView } };
    this.go(this.#state);
  }

  /**
   * @param {State} state
   * @param {Source} source that has been fetched for it
   */
  show(state, source) {
    this.#remember(source);
    // Making the controls anew would close a menu, or lose what is half typed.
    const key = JSON.stringify([state, source.outputs, source.fields, source.rollups, source.range, source.outline.zone]);
    if (key === this.#shown) return;
    this.#shown = key;
    this.#state = state;

    const { view } = state;
    /** @param {Partial<import("./view.js").View>} parts */
    const change = (parts) => this.#change({}, parts);
    const focused = this.element.contains(document.activeElement) && document.activeElement?.getAttribute("name");
    // A date that is being typed is whole after each digit, so its field must stay as it is.
    const dates = [...this.#controls.querySelectorAll(".between")].find((between) => between.contains(document.activeElement));
    const controls = [
      ...this.#pictureControls(source, change),
      ...this.#rangeControls(source),
      ...source.fields.map((field) => this.#groupControl(field, view.groups, change)),
      ...this.#displayControls(state, source, change),
    ].filter((control) => control !== false);
    if (dates && !("last" in source.range)) replaceAround(dates, controls);
    else this.#controls.replaceChildren(...controls);
    this.#chips.replaceChildren(...view.groups.map((group) => h("button", {
      "aria-label": `Stop showing only ${group}`,
      click: () => change({ groups: view.groups.filter((other) => other !== group) }),
    }, h("bdi", {}, group.replace(":", " is ")), " ×")));
    this.#problem.textContent = "";
    if (focused && !dates) this.element.querySelector(/** @type {"input"} */ (`[name="${CSS.escape(focused)}"]`))?.focus();
  }

  /** @param {Source} source */
  #remember(source) {
    for (const field of source.fields) {
      const seen = this.#seen.get(field) ?? { labels: new Set(), list: h("datalist", { id: `labels-${this.#seen.size}` }) };
      this.#seen.set(field, seen);
      const frames = [...source.history?.frames.slice(-100) ?? [], ...source.stretch ? [source.stretch] : []];
      for (const { group } of frames.flatMap((frame) => frame.served)) {
        if (group?.[field]) seen.labels.add(group[field]);
      }
      fill(seen.list, [...seen.labels].sort().map((value) => h("option", { value })));
    }
  }

  /**
   * @param {Source} source
   * @param {(parts: Partial<import("./view.js").View>) => void} change
   */
  #pictureControls({ outputs, choice, fields }, change) {
    const options = new Map(outputs.flatMap((value) => {
      const whole = familyPicture(value);
      return whole ? [[familyOf(value), `${familyOf(value)} (${whole})`], [value, value]] : [[value, value]];
    }));
    if (!options.has(choice.measure)) options.set(choice.measure, choice.measure);
    const measure = select([...options], choice.measure, {
      name: "measure",
      change: () => {
        const staysBars = choice.picture === "bars" && outputs.includes(measure.value);
        change({ measure: measure.value, picture: staysBars ? "bars" : "", unit: "" });
      },
    });
    const kinds = new Set([familyPicture(choice.values[0]), "line", fields.length > 0 && "bars", choice.picture]);
    const picture = select(Object.entries(pictures).filter(([kind]) => kinds.has(kind)), choice.picture, {
      name: "picture",
      change: () => change({ measure: choice.measure, picture: /** @type {import("./view.js").Picture} */ (picture.value) }),
    });
    return [labelled("Measure", measure), picture.length > 1 && labelled("Picture", picture)];
  }

  /** @param {Source} source */
  #rangeControls({ range, span, cadence, version, outline: { zone } }) {
    const last = version ? "Last" : "Its last"; // a range ends with the newest window, which for past results is not now
    const presets = ranges.filter(([length]) => length >= cadence.step).map(([length, words]) => [String(length), `${last} ${words}`]);
    const chosen = "last" in range ? String(range.last) : "between";
    if ("last" in range && !presets.some(([length]) => length === chosen)) presets.push([chosen, `${last} ${range.last} seconds`]);
    const menu = select([...presets, ["between", "Between…"]], chosen, {
      name: "range",
      change: () => this.#change({ range: menu.value === "between" ? span : { last: Number(menu.value) } }),
    });
    return [labelled("Time range", menu), !("last" in range) && this.#between(range, cadence.step, zone)];
  }

  /**
   * Windows of a day or more are picked by date, with the last day included.
   * @param {import("./history.js").Span} span
   * @param {number} step
   * @param {string} zone
   */
  #between(span, step, zone) {
    const byDate = step > 20 * 3600 && isMidnight(span.from, zone) && isMidnight(span.to, zone);
    /**
     * @param {string} name
     * @param {number} time
     */
    const picker = (name, time) => h("input", {
      name,
      type: byDate ? "date" : "datetime-local",
      value: wallClock(time, zone).slice(0, byDate ? 10 : 16),
    });
    const from = picker("from", span.from);
    const to = picker("to", byDate ? span.to - 1 : span.to);
    const change = () => {
      const range = { from: timeOf(from.value, zone), to: timeOf(to.value, zone, byDate ? 1 : 0) };
      const isWhole = range.from >= 0 && range.to >= 0; // a year that is half typed is before 1970
      const problem = range.from === range.to && !byDate ? "From and To are the same. Choose a later To." : backwards;
      const isBad = isWhole && range.from >= range.to;
      this.#problem.textContent = isBad ? problem : "";
      to.ariaInvalid = String(isBad);
      if (isWhole && !isBad) this.#change({ range });
    };
    return h("div", { class: "row between", change }, labelled(`From (${zoneName(zone)})`, from), labelled(byDate ? "To, included" : "To", to));
  }

  /**
   * @param {string} field
   * @param {string[]} groups those that are chosen
   * @param {(parts: Partial<import("./view.js").View>) => void} change
   */
  #groupControl(field, groups, change) {
    const list = this.#seen.get(field)?.list;
    const input = h("input", {
      name: `group.${field}`,
      list: list?.id,
      placeholder: groups.some((group) => group.startsWith(`${field}:`)) ? "Add another" : "All",
      autocomplete: "off",
      size: 10,
      change: () => input.value && change({ groups: [...new Set([...groups, `${field}:${input.value}`])] }),
    });
    return h("div", {}, labelled(`Only ${field}`, input), list);
  }

  /**
   * @param {State} state
   * @param {Source} source
   * @param {(parts: Partial<import("./view.js").View>) => void} change
   */
  #displayControls(state, source, change) {
    const { picture } = source.choice;
    const sizes = source.rollups.map((size) => [size, `By ${rollups[size]}`]);
    const rollup = select([["", sizes.length > 0 || source.adds ? "Each window" : "Does not add up"], ...sizes], source.rollup, {
      name: "rollup",
      disabled: sizes.length === 0,
      title: !source.adds && "Only counts and sums add up over windows. One person can be in several, so a sum of people would count them again.",
      change: () => change({ rollup: rollup.value }),
    });
    const unit = h("input", { name: "unit", value: state.view.unit, list: "units", size: 5, maxlength: 16, placeholder: "None", change: () => change({ unit: unit.value.trim() }) });
    const total = h("input", { type: "checkbox", name: "total", checked: state.showsTotal, change: () => this.#change({ showsTotal: total.checked }) });
    const hasTotal = (source.version?.totals || source.outline.columns.totals) && state.view.groups.length === 0;
    return [
      picture === "line" && labelled("Add up", rollup),
      picture !== "funnel" && picture !== "retention" &&
        h("div", {}, labelled("Unit", unit), h("datalist", { id: "units" }, units.map((value) => h("option", { value })))),
      picture === "line" && Boolean(hasTotal) && h("div", { class: "choices" }, h("label", {}, total, "Show the total")),
    ];
  }
}

/**
 * Replaces the controls beside the dates, and leaves those where they are.
 * @param {Element} dates
 * @param {HTMLElement[]} controls with new dates among them
 */
function replaceAround(dates, controls) {
  const at = controls.findIndex((control) => control.matches(".between"));
  for (const other of [...dates.parentElement?.children ?? []]) {
    if (other !== dates) other.remove();
  }
  dates.before(...controls.slice(0, at));
  dates.after(...controls.slice(at + 1));
}
