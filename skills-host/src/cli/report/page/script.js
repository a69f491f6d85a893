// Search, the keyboard's place, the theme and a live page's updates. All else works without this script.

const UPDATE_EVERY_MS = 30_000;
const RETRY_EVERY_MS = 5_000;
const TIMEOUT_MS = 20_000;

const root = document.documentElement;
const search = /** @type {HTMLInputElement} */ (byId("search"));
const isLive = "live" in root.dataset;
const title = document.title;

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} selector */
function all(selector) {
  return /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);
}

/**
 * Shows a message, or hides it if it is empty. A screen reader says it only when it changes.
 * @param {string} id
 * @param {string} text
 */
function say(id, text) {
  byId(id).hidden = !text;
  if (byId(id).textContent !== text) {
    byId(id).textContent = text;
  }
}

// Search

function terms() {
  return search.value.toLowerCase().split(/\s+/).filter(Boolean);
}

/**
 * `tag:` and `is:` match a whole tag or state, and any other word a part of the text.
 * @param {HTMLElement} row
 * @param {string} term
 */
function matches(row, term) {
  const { terms: exact = "", text = "" } = row.dataset;
  return /^(tag|is):/.test(term) ? exact.split(" ").includes(term) : text.toLowerCase().includes(term);
}

function filter() {
  const wanted = terms();
  const rows = all("tr[data-terms]");
  for (const row of rows) {
    row.hidden = !wanted.every((term) => matches(row, term));
  }
  for (const toggle of all("button[data-term]")) {
    toggle.ariaPressed = String(wanted.includes(toggle.dataset.term ?? ""));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  const hiddenRed = rows.filter((row) => row.hidden && matches(row, "is:red")).length;
  const warning = hiddenRed > 0 ? ` It hides ${hiddenRed} red.` : "";
  say("shown", `The search “${search.value.trim()}” shows ${shown} of ${rows.length} skills.${warning}`);
  byId("filtered").hidden = wanted.length === 0;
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
  history.replaceState(null, "", address.search ? address.search + address.hash : `?${address.hash}`);
}

/** @param {string} text */
function searchFor(text) {
  search.value = text;
  filter();
  remember("q", text);
}

search.addEventListener("input", () => {
  filter();
  remember("q", search.value);
});

byId("clear").addEventListener("click", () => {
  searchFor("");
  search.focus();
});

// The listener is on the overview, since an update may bring new buttons.
byId("overview").addEventListener("click", ({ target }) => {
  const term = /** @type {Element} */ (target).closest("button")?.dataset.term;
  if (term) {
    // A second state takes the first one's place, since few skills have two.
    const others = terms().filter((it) => it !== term && !(it.startsWith("is:") && term.startsWith("is:")));
    searchFor((terms().includes(term) ? others : [...others, term]).join(" "));
  }
});

byId("theme").addEventListener("click", () => {
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = (root.dataset.theme ?? preferred) === "dark" ? "light" : "dark";
  remember("theme", root.dataset.theme);
});

// The address

/** The id of the open passport. */
let opened = "";

/** Opens the passport that the address names, or says that there is none. */
function showPassport() {
  const name = location.hash.slice(1).replace(/%40/g, "@");
  const majors = all(".passport").map((it) => it.id).filter((id) => id === name || id.startsWith(`${name}@`));
  const id = majors.sort((a, b) => b.localeCompare(a, "en", { numeric: true }))[0] ?? "";
  if (id && !byId(id).matches(":target")) {
    // The name lacks its major, or an update has only now brought the skill.
    location.replace(`#${id}`);
  }
  say("unknown", name && !id ? `There is no skill “${name}” on this page.` : "");
  document.title = id ? `${id}: ${title}` : title;
  if (id !== opened) {
    const place = id ? byId(id).querySelector("h2") : byId(`row:${opened}`)?.querySelector("a");
    place?.focus({ preventScroll: Boolean(id) });
    opened = id;
  }
}

function followAddress() {
  search.value = new URLSearchParams(location.search).get("q") ?? "";
  filter();
  showPassport();
}

addEventListener("popstate", () => {
  if (root.dataset.theme) {
    remember("theme", root.dataset.theme);
  }
});
addEventListener("hashchange", followAddress);
addEventListener("pageshow", followAddress);

// Updates

/** When the figures were made. A live page goes by this clock, since the server's may differ. */
let madeAt = isLive ? Date.now() : Number(root.dataset.made);
/** Why the last update failed, if it did. */
let failure = "";
let isUpdating = false;

/**
 * Makes `old` like `fresh`, and keeps each node that it can, with its focus, scroll and selection.
 * @param {Element} old
 * @param {Element} fresh
 */
function patch(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    // These belong to the reader.
    if (name === "open" || name === "hidden" || old.getAttribute(name) === value) {
      continue;
    } else if (value === null) {
      old.removeAttribute(name);
    } else {
      old.setAttribute(name, value);
    }
  }
  const key = (/** @type {Node} */ node) => `${node.nodeName} ${node instanceof Element ? node.id : ""}`;
  /** @type {Map<string, ChildNode[]>} */
  const unused = new Map();
  for (const node of old.childNodes) {
    const alike = unused.get(key(node)) ?? [];
    alike.push(node);
    unused.set(key(node), alike);
  }
  const children = [...fresh.childNodes].map((child) => {
    const kept = unused.get(key(child))?.shift();
    if (kept instanceof Element && child instanceof Element) {
      patch(kept, child);
    } else if (kept && kept.nodeValue !== child.nodeValue) {
      kept.nodeValue = child.nodeValue;
    }
    return kept ?? child;
  });
  [...unused.values()].flat().forEach((node) => node.remove());
  let next = old.firstChild;
  for (const child of children) {
    // Text gives way to an element, since an element that moves loses its state.
    while (child instanceof Element && next instanceof Text) {
      next = next.nextSibling;
    }
    if (child === next) {
      next = child.nextSibling;
    } else {
      old.insertBefore(child, next);
    }
  }
}

/** @param {Document} page */
function policy(page) {
  return page.querySelector("meta[http-equiv]")?.getAttribute("content");
}

async function update() {
  // The whole address could hold a password, which `fetch` refuses.
  const address = location.origin + location.pathname;
  const answer = await fetch(address, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (!answer.ok) {
    return answer.status === 401 ? "no longer takes your token" : `answers with the status ${answer.status}`;
  }
  const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
  const [main, made] = [fresh.getElementById("main"), fresh.getElementById("made")];
  if (!main || !made) {
    return "answers with another page";
  }
  if (policy(fresh) !== policy(document)) {
    // The server is of another release, whose page has its own style or script.
    location.reload();
    return "";
  }
  const focused = /** @type {HTMLElement} */ (document.activeElement);
  patch(byId("made"), made);
  patch(byId("main"), main);
  filter();
  // A row that has moved has lost the focus.
  focused.focus({ preventScroll: true });
  showPassport();
  madeAt = Date.now();
  return "";
}

function showAge() {
  const minutes = Math.floor((Date.now() - madeAt) / 60_000);
  const hours = Math.floor(minutes / 60);
  const age = hours >= 48 ? `${Math.floor(hours / 24)} days` : hours >= 2 ? `${hours} hours` : `${minutes} min`;
  const when = `${byId("made").querySelector("time")?.textContent}${minutes > 0 ? `, ${age} ago` : ""}`;
  const cause = failure ? ` The server ${failure}, and the page keeps trying.` : "";
  const isOld = failure || minutes >= (isLive ? 2 : 60);
  say("old", isOld ? `These figures are old: they are from ${when}.${cause}` : "");
}

async function keepUp() {
  showAge();
  const isDue = failure || Date.now() - madeAt >= UPDATE_EVERY_MS;
  if (isLive && isDue && !isUpdating && !document.hidden) {
    isUpdating = true;
    failure = await update().catch(() => "does not answer");
    isUpdating = false;
    showAge();
  }
}

const theme = new URLSearchParams(location.search).get("theme");
if (theme) {
  root.dataset.theme = theme;
}
followAddress();
showAge();
setInterval(keepUp, RETRY_EVERY_MS);
document.addEventListener("visibilitychange", keepUp);
