// Logs and diffs. They never change, so each is fetched once, when it is first shown.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { request } from "./token.js";

/** @typedef {{ text: string, isNote: boolean }} Fetched */

/** @type {Map<string, Fetched>} */
const fetched = new Map();
/** @type {Set<string>} */
const unfolded = new Set();

/** Fires `change` when the page should be drawn again. */
export const texts = new EventTarget();
const changed = () => texts.dispatchEvent(new Event("change"));

export function forgetTexts() {
  fetched.clear();
  unfolded.clear();
}

/** @param {string} url */
export const isUnfolded = (url) => unfolded.has(url);

/** @type {(name: string, url: string) => HTMLElement} */
export function foldButton(name, url) {
  const onclick = () => {
    if (!unfolded.delete(url)) unfolded.add(url);
    if (fetched.get(url)?.isNote) fetched.delete(url);
    changed();
  };
  const attributes = { type: "button", "aria-expanded": isUnfolded(url), onclick };
  return h("button.fold", attributes, icon("chevron"), name);
}

/** @type {(url: string, draw: (text: string) => HTMLElement) => HTMLElement} */
function show(url, draw) {
  const known = fetched.get(url);
  if (!known) {
    fetched.set(url, { text: "Loading…", isNote: true });
    void load(url);
    return show(url, draw);
  }
  return known.isNote ? h("p.muted", null, known.text) : draw(known.text);
}

/** @param {string} url */
async function load(url) {
  try {
    const response = await request(url);
    fetched.set(url, { text: await response.text(), isNote: !response.ok });
  } catch {
    fetched.set(url, { text: "The dashboard is not running.", isNote: true });
  }
  changed();
}

/** @param {string} url */
export function log(url) {
  return show(url, (text) => h("pre.log", { tabindex: 0 }, text || "The check printed nothing."));
}

/** @param {string} url */
export function diff(url) {
  return show(url, (patch) => {
    if (!patch) return h("p.muted", null, "No file has changed.");
    return h("div.diff", null, patch.split(/^(?=diff --git )/m).map(file));
  });
}

/** @param {string} patch */
function file(patch) {
  const [header = "", ...lines] = patch.trimEnd().split("\n");
  const first = lines.findIndex((line) => line.startsWith("@@"));
  const body = first < 0 ? lines.filter((line) => !line.startsWith("index ")) : lines.slice(first);
  const name = /^diff --git a\/(.+) b\/\1$/.exec(header)?.[1] ?? header.slice("diff --git ".length);
  /** @type {Record<string, string>} */
  const looks = { "+": "ins", "-": "del", "@": "span.hunk" };
  const rows = body.map((line) => h(looks[line.charAt(0)] ?? "span", null, line || " "));
  const [added, removed] = ["+", "-"].map((sign) => body.filter((l) => l.startsWith(sign)).length);
  const size = h("span.muted", null, `+${added} −${removed}`);
  return h(
    "div.file",
    null,
    h("header", null, h("b", null, name), size),
    h("pre", { tabindex: 0 }, h("div", null, rows)),
  );
}
