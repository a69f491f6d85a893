// Search, the theme and a live page's reloading. All else works without this script.

const RELOAD_EVERY_MS = 30_000;

const root = document.documentElement;
const search = /** @type {HTMLInputElement} */ (byId("search"));
const rows = all("tr[data-terms]");
const toggles = all("button[data-term]");

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} selector */
function all(selector) {
  return /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);
}

function terms() {
  return search.value.toLowerCase().split(/\s+/).filter(Boolean);
}

/**
 * `tag:` and `is:` match a whole tag or light, and any other word a part of the text.
 * @param {HTMLElement} row
 * @param {string} term
 */
function matches(row, term) {
  const { terms: exact = "", text = "" } = row.dataset;
  return /^(tag|is):/.test(term) ? exact.split(" ").includes(term) : text.toLowerCase().includes(term);
}

function filter() {
  const wanted = terms();
  for (const row of rows) {
    row.hidden = !wanted.every((term) => matches(row, term));
  }
  for (const toggle of toggles) {
    toggle.ariaPressed = String(wanted.includes(toggle.dataset.term ?? ""));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  const total = `${rows.length} ${rows.length === 1 ? "skill" : "skills"}`;
  byId("shown").textContent = wanted.length > 0 ? `${shown} of ${total}` : total;
  byId("nothing").hidden = shown > 0;
}

/**
 * Keeps a choice in the address, where a reload finds it and a link carries it.
 * @param {string} name
 * @param {string} value
 */
function remember(name, value) {
  const address = new URL(location.href);
  if (value) {
    address.searchParams.set(name, value);
  } else {
    address.searchParams.delete(name);
  }
  history.replaceState(null, "", address.search + address.hash || "?");
}

function searched() {
  filter();
  remember("q", search.value);
}

search.addEventListener("input", searched);

for (const toggle of toggles) {
  const term = toggle.dataset.term ?? "";
  // A skill has one light, so a second one takes the first one's place.
  const stays = (/** @type {string} */ other) =>
    other !== term && !(other.startsWith("is:") && term.startsWith("is:"));
  toggle.addEventListener("click", () => {
    const others = terms().filter(stays);
    search.value = (terms().includes(term) ? others : [...others, term]).join(" ");
    searched();
  });
}

byId("theme").addEventListener("click", () => {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? preferred) === "dark" ? "light" : "dark";
  remember("theme", root.dataset.theme);
});

const chosen = new URLSearchParams(location.search);
search.value = chosen.get("q") ?? "";
const theme = chosen.get("theme");
if (theme) {
  root.dataset.theme = theme;
}
filter();

if ("live" in root.dataset) {
  setInterval(() => {
    if (!document.hidden && document.activeElement !== search) {
      location.reload();
    }
  }, RELOAD_EVERY_MS);
}
