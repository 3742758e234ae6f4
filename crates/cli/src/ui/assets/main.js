// Keeps the page in step with the address and the cluster. The address holds the page and the search, so a link to
// it shows another person the same thing in their own dashboard.

import * as pages from "./pages.js";
import { make } from "./parts.js";

const EVERY_MS = 2000;

const page = /** @type {HTMLElement} */ (document.getElementById("page"));
const trouble = /** @type {HTMLElement} */ (document.getElementById("trouble"));
const search = /** @type {HTMLInputElement} */ (document.getElementById("search"));

/** What is drawn now: the path that it came from, and the answer as text and parsed. */
let shown = answer("", "");
let timer = 0;

/**
 * @param {string} path
 * @param {string} text
 */
function answer(path, text) {
  return { path, text, data: JSON.parse(text || "null") };
}

function address() {
  const [path, query] = location.hash.replace(/^#\/?/, "").split("?");
  return { path: path || "apps", search: new URLSearchParams(query).get("q") ?? "" };
}

function draw() {
  if (!shown.text) return;
  const route = shown.path.split("/").map(decodeURIComponent);
  const view = route[0] === "tests" ? pages.tests : ({ 3: pages.app, 5: pages.revision }[route.length] ?? pages.apps);
  // A redraw must not take the keyboard's place away.
  const focused = page.contains(document.activeElement) && document.activeElement?.getAttribute("href");
  page.replaceChildren(...view(shown.data, search.value, route).flatMap((part) => part || []));
  if (focused) [...page.querySelectorAll("a")].find((anchor) => anchor.getAttribute("href") === focused)?.focus();
  document.title = `${route.slice(1, 3).join("/") || route[0]} · Lockage`;
}

async function refresh() {
  const { path } = address();
  let fault = "";
  try {
    const response = await fetch(`api/${path}`);
    const text = await response.text();
    if (path !== address().path) return;
    if (!response.ok) fault = text;
    else if (path !== shown.path || text !== shown.text) {
      shown = answer(path, text);
      draw();
    }
  } catch {
    fault = "Lockage does not answer. Is `lockage ui` still running?";
  }
  trouble.textContent = fault && shown.text ? `${fault} What is shown may be out of date.` : fault;
  trouble.hidden = !fault;
  if (fault && !shown.text) page.replaceChildren();
  clearTimeout(timer);
  if (!document.hidden) timer = setTimeout(refresh, EVERY_MS);
}

function navigate() {
  search.value = address().search;
  shown = answer("", "");
  page.replaceChildren(make("p.faint", "Reading the cluster…"));
  page.focus();
  refresh();
}

search.addEventListener("input", () => {
  const query = search.value && `?${new URLSearchParams({ q: search.value })}`;
  history.replaceState(null, "", `#/${address().path}${query}`);
  draw();
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && document.activeElement !== search) {
    event.preventDefault();
    search.focus();
  }
});
document.addEventListener("visibilitychange", refresh);
window.addEventListener("hashchange", navigate);

// The cookie holds the token from here on, so that a copied address does not.
history.replaceState(null, "", `/${location.hash}`);
navigate();
