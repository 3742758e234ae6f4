// The pieces that pages are built from. Text only ever enters the page as text nodes.

/** @typedef {Node | string | false | null | undefined} Child */

/** How many rows a list shows before it asks for a search. */
const MOST = 200;

const GOOD = ["Healthy", "Succeeded", "Applied", "Passed", "Delivered", "Fired", "create"];
const BAD = ["Degraded", "Missing", "Failed", "TimedOut", "Aborted", "RolledBack", "SourceFailed", "Invalid", "delete"];

/**
 * @param {string} selector A tag and its classes, such as `p.faint`.
 * @param {...Child} children
 */
export function make(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.flatMap((child) => child || []));
  return element;
}

/**
 * @param {(string | number)[]} route
 * @param {string} text
 */
export function link(route, text) {
  const anchor = make("a", text);
  anchor.setAttribute("href", `#/${route.map(encodeURIComponent).join("/")}`);
  return anchor;
}

/** @param {string | null | undefined} word A health, an outcome or an action. */
export function badge(word) {
  return word && make(`span.badge${GOOD.includes(word) ? ".good" : BAD.includes(word) ? ".bad" : ""}`, word);
}

/** @param {string | null | undefined} time */
export function when(time) {
  return time && new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}

/** @param {{kind: string, namespace: string, name: string}} object */
export function title({ kind, namespace, name }) {
  return `${kind} ${namespace && `${namespace}/`}${name}`;
}

/**
 * All that a value says, with an object's name as it is shown, and without the names of its fields.
 * @param {unknown} value
 * @returns {string}
 */
function wording(value) {
  if (value === null || typeof value !== "object") return String(value ?? "");
  const { namespace, name, app } = /** @type {Record<string, unknown>} */ (value);
  return `${namespace ? `${namespace}/${name ?? app} ` : ""}${Object.values(value).map(wording).join(" ")}`;
}

/** @type {WeakMap<object, string>} Kept between keystrokes. */
const wordings = new WeakMap();

/**
 * The items that hold every word of the search, up to a number that draws quickly, with a line about the rest.
 * @template {object} T
 * @param {T[]} items
 * @param {string} search
 * @param {(shown: T[]) => Node} draw
 */
export function searched(items, search, draw) {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const matches = (/** @type {T} */ item) => {
    const text = wordings.get(item) ?? wording(item).toLowerCase();
    wordings.set(item, text);
    return words.every((word) => text.includes(word));
  };
  const found = words.length > 0 ? items.filter(matches) : items;
  if (found.length === 0) return make("p.faint", items.length > 0 ? "Nothing matches the search." : "None.");
  const rest = found.length > MOST && make("p.faint", `${found.length - MOST} more; search to narrow them down.`);
  return make("div.card", draw(found.slice(0, MOST)), rest);
}

/**
 * @param {string[]} headings
 * @param {Child[][]} rows
 */
export function table(headings, rows) {
  const head = make("thead", make("tr", ...headings.map((heading) => make("th", heading))));
  const body = rows.map((cells) => make("tr", ...cells.map((cell) => make("td", cell))));
  return make("table", head, make("tbody", ...body));
}
