// Signing in, the top bar, and choosing the page from the address.
import { call, explain, Problem, token } from "./api.js";
import { budgetPage } from "./budget.js";
import { fill, h, labelled } from "./dom.js";
import { formPage } from "./form.js";
import { metricsPage } from "./metrics.js";
import { wallPage } from "./wall.js";

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const bar = /** @type {HTMLElement} */ (document.getElementById("top"));
const brand = () => h("a", { class: "brand", href: "#/" },
  h("img", { src: "assets/icon.svg", alt: "", width: 24, height: 24 }),
  "Noisefloor");

/** @type {Record<string, {words: string, show: (page: Page, name: string) => unknown}>} */
const pages = {
  metrics: { words: "Metrics", show: metricsPage },
  budget: { words: "Budget", show: budgetPage },
  new: { words: "New metric", show: formPage },
  wall: { words: "Wall", show: wallPage },
};

let leaving = new AbortController();

async function route() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  // A link can carry a token after its #, which no server or proxy sees.
  const [, address, given] = location.hash.match(/^(.*?)(?:[#?&]token=(.*))?$/) ?? [];
  if (given) {
    token.set(new URLSearchParams(`token=${given.replace(/[+&]/g, encodeURIComponent)}`).get("token") ?? ""); // which never throws
    history.replaceState(null, "", address || "#/");
  }
  if (!token.get()) return signIn("");
  const [, wanted, name = ""] = address.split("/");
  const current = Object.hasOwn(pages, wanted) ? wanted : "metrics";
  try {
    /** @type {Grant} */
    const me = await call("GET whoami");
    if (signal.aborted) return;
    if (me.role === "ingest") return signIn("That token can only send events. Ask an admin for a viewer's.");
    document.title = `${name || pages[current].words} · Noisefloor`;
    document.body.dataset.page = current;
    showBar(me, current);
    main.replaceChildren();
    main.focus({ preventScroll: true });
    await pages[current].show({ main, me, signal }, name);
  } catch (error) {
    if (error instanceof Problem && error.status === 401) return signIn("That token is unknown, expired or revoked.");
    console.warn(error);
    fill(main, h("p", { class: "problem", role: "alert" }, explain(error)));
    setTimeout(() => signal.aborted || route(), 5000); // a wall has nobody to reload it
  }
}

/**
 * @param {Grant} me
 * @param {string} current
 */
function showBar(me, current) {
  const links = Object.entries(pages)
    .filter(([name]) => name !== "new" || me.role !== "viewer")
    .map(([name, { words }]) => h("a", { href: `#/${name}`, "aria-current": name === current && "page" }, words));
  fill(bar,
    brand(),
    h("nav", { "aria-label": "Pages" }, links),
    h("div", { class: "account" },
      h("span", {}, me.name === me.role ? me.name : `${me.name} · ${me.role}`),
      h("button", { class: "quiet", click: switchTheme, "aria-label": "Switch between light and dark" }, "◐"),
      h("button", { class: "quiet", click: signOut }, "Sign out")));
}

function signOut() {
  token.set("");
  route();
}

/** @param {string} why */
function signIn(why) {
  const input = h("input", { type: "password", required: true, autocomplete: "off", pattern: "\\s*[!-~]+\\s*" });
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    token.set(input.value.trim());
    route();
  };
  document.body.dataset.page = "sign-in";
  fill(bar, brand());
  main.replaceChildren(h("form", { class: "card sign-in", submit },
    h("h1", {}, "Sign in"),
    labelled("Token", input, "An admin can make you one. It stays in this tab."),
    why !== "" && h("p", { class: "problem", role: "alert" }, why),
    h("button", { class: "primary" }, "Sign in")));
  input.focus();
}

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? (systemIsDark.matches ? "dark" : "light");
  dispatchEvent(new Event("theme"));
}

function switchTheme() {
  localStorage.setItem("theme", document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  applyTheme();
}

systemIsDark.addEventListener("change", applyTheme);
addEventListener("hashchange", route);
applyTheme();
route();
