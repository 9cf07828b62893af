// Calling the API, and saying when that fails.
import { fill } from "./dom.js";

/** A problem document. */
export class Problem extends Error {
  /**
   * @param {number} status
   * @param {{detail?: string, errors?: {location: string, message: string}[]}} body
   */
  constructor(status, body) {
    super(body.detail ?? `The service answered ${status}.`);
    this.status = status;
    this.errors = body.errors ?? [];
  }
}

/**
 * A text that lasts as long as the tab.
 * @param {string} key
 */
const keptInTab = (key) => ({
  get: () => sessionStorage.getItem(key) ?? "",
  /** @param {string} value */
  set: (value) => sessionStorage.setItem(key, value),
});

/** A token, if one was given, is used in place of a session. */
export const token = keptInTab("token");

/** The group that a user in several has chosen to act as. */
export const group = keptInTab("group");

// The page refreshes itself every second. That must not keep a session alive, so
// a request counts as use only if someone has touched the page since the last one.
let touched = true;
for (const type of ["pointerdown", "pointermove", "keydown", "wheel"]) {
  addEventListener(type, () => touched = true, { capture: true, passive: true });
}

// A service that hangs neither answers nor fails. So a page warns when a refresh is slow,
// and later gives its reads up, so that it can try again. These are in milliseconds.
const warnAfter = 10_000;
const giveUpAfter = 30_000;

/** These read the whole store, and may rightly take longer. */
const longReads = /^(report|backup|audit)/;

/**
 * Returns what ends a read that is never answered. A change is waited for, since it may yet be made.
 * @param {string} method
 * @param {string} path
 */
const patienceFor = (method, path) => method === "GET" && !longReads.test(path) ? AbortSignal.timeout(giveUpAfter) : undefined;

/** @returns {Record<string, string>} */
function credentials() {
  if (token.get()) return { Authorization: `Bearer ${token.get()}` };
  const use = touched ? "active" : "idle";
  touched = false;
  return { "Noisefloor-Session": use, "Noisefloor-Group": encodeURIComponent(group.get()) };
}

/**
 * @param {string} method
 * @param {string} path under sign-in/
 */
async function askOfSession(method, path) {
  const response = await fetch(`sign-in/${path}`, { method, headers: { "Noisefloor-Session": "idle" }, signal: patienceFor(method, path) });
  if (!response.ok) throw new Problem(response.status, await response.json().catch(() => ({})));
  return response;
}

/** @returns {Promise<SignInStatus>} */
export const signInStatus = async () => (await askOfSession("GET", "status")).json();

export const endSession = () => askOfSession("POST", "end");

/** The service's clock, in Unix seconds, as of its last answer. */
export let now = 0;

/**
 * @param {string} route such as "GET metrics"
 * @param {object} [body]
 * @param {Record<string, string>} [headers]
 */
export async function request(route, body, headers) {
  const [method, path] = route.split(" ");
  const response = await fetch(`v1/${path}`, {
    method,
    body: body && JSON.stringify(body),
    headers: { ...headers, ...credentials() },
    signal: patienceFor(method, path),
  });
  now = Date.parse(response.headers.get("Date") ?? "") / 1000;
  if (!response.ok) throw new Problem(response.status, await response.json().catch(() => ({})));
  return response;
}

/**
 * @param {string} route
 * @param {object} [body]
 * @param {Record<string, string>} [headers]
 */
export const call = async (route, body, headers) => (await request(route, body, headers)).json();

/** @returns {Promise<Metric[]>} */
export const listMetrics = async () => (await call("GET metrics")).metrics;

/** @returns {Promise<Dataset[]>} */
export const listDatasets = async () => (await call("GET datasets")).datasets;

/**
 * Yields the responses that make up a metric's results.
 * @param {string} metric
 * @param {Record<string, string> | string[][]} query as pairs, if a parameter is repeated
 */
export async function* pages(metric, query) {
  for (let cursor = /** @type {string | null} */ (""); cursor !== null;) {
    const response = await request(`GET metrics/${metric}/results?${new URLSearchParams([...new URLSearchParams(query), ["cursor", cursor]])}`);
    cursor = response.headers.get("Next-Cursor") || null;
    yield response;
  }
}

/** @param {number} milliseconds */
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @param {unknown} error */
export const explain = (error) => error instanceof Problem ? error.message : "The service cannot be reached.";

/**
 * Runs work now, and again a second after it ends, until the signal is aborted.
 * A failure, or a long wait, shows at the top of the page until the work succeeds.
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} work
 */
export async function keepUpToDate(signal, work) {
  const banner = /** @type {HTMLElement} */ (document.getElementById("trouble"));
  /** @param {string} why */
  const warn = (why) => {
    if (signal.aborted) return;
    banner.hidden = false;
    fill(banner, `${why} What you see may be out of date. Trying again…`);
  };
  signal.addEventListener("abort", () => banner.hidden = true);
  while (!signal.aborted) {
    const slow = setTimeout(() => warn("The service is not answering."), warnAfter);
    try {
      await work();
      if (!signal.aborted) banner.hidden = true;
    } catch (error) {
      if (error instanceof Problem && error.status === 401) return location.reload();
      console.warn(error);
      warn(explain(error));
    } finally {
      clearTimeout(slow);
    }
    await sleep(1000);
  }
}
