// Writing a number in a unit, and with its interval.
//
// A unit is "" for none, a currency's code such as EUR, "%" for a share from 0 to 1, or any other word, such as ms.

const currencies = new Set(Intl.supportedValuesOf("currency"));

/** @type {Map<string, Intl.NumberFormat>} which are slow to make */
const formats = new Map();

/**
 * @param {number} x
 * @param {string} unit
 * @param {Intl.NumberFormatOptions} [digits] by default, whole numbers from 1,000 and four digits below
 */
export function inUnit(x, unit, digits = Math.abs(x) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 }) {
  /** @type {Intl.NumberFormatOptions} */
  const options = { minimumFractionDigits: 0, ...digits };
  if (unit === "%") options.style = "percent";
  if (currencies.has(unit)) Object.assign(options, { style: "currency", currency: unit });
  const key = JSON.stringify(options);
  const format = formats.get(key) ?? new Intl.NumberFormat(undefined, options);
  formats.set(key, format);
  const text = format.format(x + 0); // adding 0 turns -0 into 0
  return unit && !options.style ? `${text}\u00a0${unit}` : text;
}

/**
 * Writes a number short, as 12.5K, for an axis.
 * @param {number} x
 * @param {string} unit
 */
export const compact = (x, unit) => inUnit(x, unit, { notation: "compact", maximumSignificantDigits: 4 });

/**
 * Writes a value to about three digits of its margin, and its interval as "±18" or "(5 to 36)".
 * The interval is rounded outwards, so it never looks narrower than it is.
 * @param {Value} v
 * @param {string} unit
 * @param {number} mostDecimals
 */
export function withInterval(v, unit = "", mostDecimals = 20) {
  const width = v.high - v.low;
  const isMoney = currencies.has(unit);
  let decimals = width > 0 ? Math.max(2 - Math.floor(Math.log10(width / 2)), 0) : 6;
  decimals = Math.min(decimals, mostDecimals);
  if (isMoney && width >= 2) decimals = width >= 20 ? 0 : 2; // nobody writes €12.5
  if (unit === "%") decimals = Math.max(decimals, 2);
  const scale = 10 ** decimals;
  const slack = 1e-6; // for the error of binary fractions
  const value = Math.round(v.value * scale);
  const low = Math.floor(v.low * scale + slack);
  const high = Math.ceil(v.high * scale - slack);
  const digits = {
    maximumFractionDigits: unit === "%" ? decimals - 2 : decimals,
    minimumFractionDigits: isMoney ? Math.min(decimals, 2) : 0,
  };
  /** @param {number} steps */
  const text = (steps) => inUnit(steps / scale, unit, digits);
  const even = Math.abs(v.high + v.low - 2 * v.value) <= 0.01 * width;
  return {
    value: text(value),
    low: text(low),
    high: text(high),
    interval: even ? `±${text(Math.max(high - value, value - low))}` : `(${text(low)} to ${text(high)})`,
  };
}
