// Calling the API, and saying when that fails.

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

/** The token lasts as long as the tab. */
export const token = {
  get: () => sessionStorage.getItem("token") ?? "",
  /** @param {string} value */
  set: (value) => sessionStorage.setItem("token", value),
};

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
    headers: { ...headers, Authorization: `Bearer ${token.get()}` },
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
 * @param {Record<string, string>} query
 */
export async function* pages(metric, query) {
  for (let cursor = /** @type {string | null} */ (""); cursor !== null;) {
    const response = await request(`GET metrics/${metric}/results?${new URLSearchParams({ ...query, cursor })}`);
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
 * A failure shows at the top of the page until the work succeeds.
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} work
 */
export async function keepUpToDate(signal, work) {
  const banner = /** @type {HTMLElement} */ (document.getElementById("trouble"));
  while (!signal.aborted) {
    try {
      await work();
      banner.hidden = true;
    } catch (error) {
      if (error instanceof Problem && error.status === 401) return location.reload();
      console.warn(error);
      banner.hidden = false;
      banner.textContent = `${explain(error)} What you see may be out of date. Trying again…`;
    }
    await sleep(1000);
  }
}
