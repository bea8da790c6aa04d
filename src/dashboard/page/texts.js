// Logs and diffs. They never change, so each is fetched once, when it is first shown.

/** @import { FileDiff, Span } from "./api.js" */

import { h } from "./dom.js";
import { capital, compact, count } from "./format.js";
import { icon } from "./icons.js";
import { request } from "./token.js";

/** @type {Map<string, { text: string, state: "loading" | "loaded" | "refused" | "unreached" }>} */
const fetched = new Map();
/**
 * Those that a person has folded or unfolded.
 * @type {Set<string>}
 */
const toggled = new Set();

/** Fires `change` when the page should be drawn again. */
export const texts = new EventTarget();
const changed = () => texts.dispatchEvent(new Event("change"));

export function forgetTexts() {
  fetched.clear();
  toggled.clear();
}

/** The server is back, so what could not be fetched is asked for again. */
export function retryTexts() {
  for (const [url, { state }] of fetched) if (state === "unreached") fetched.delete(url);
}

/** @type {(url: string, atFirst?: boolean) => boolean} */
export const isUnfolded = (url, atFirst = false) => toggled.has(url) !== atFirst;

/** @type {(name: string, url: string, atFirst?: boolean) => HTMLElement} */
export function foldButton(name, url, atFirst) {
  const onclick = () => {
    if (!toggled.delete(url)) toggled.add(url);
    if (fetched.get(url)?.state !== "loaded") fetched.delete(url);
    changed();
  };
  const attributes = { type: "button", "aria-expanded": isUnfolded(url, atFirst), onclick };
  return h("button.fold", attributes, icon("chevron"), name);
}

/** @type {(url: string, draw: (text: string) => HTMLElement) => HTMLElement} */
function show(url, draw) {
  const known = fetched.get(url);
  if (!known) {
    fetched.set(url, { text: "Loading…", state: "loading" });
    void load(url);
    return show(url, draw);
  }
  return known.state === "loaded" ? draw(known.text) : h("p.muted", null, capital(known.text));
}

/** @param {string} url */
async function load(url) {
  try {
    const response = await request(url);
    fetched.set(url, { text: await response.text(), state: response.ok ? "loaded" : "refused" });
  } catch {
    fetched.set(url, { text: "This appears once the dashboard is back.", state: "unreached" });
  }
  changed();
}

/** @param {string} url */
export function log(url) {
  return show(url, (text) => h("pre.log", { tabindex: 0 }, text || "The check printed nothing."));
}

/** @type {(run: string, span: Span) => string} */
export const diffUrl = (run, { from, to }) => `/api/runs/${run}/files/${from}/${to}`;

/** @type {(run: string, span: Span, ifNone?: string) => HTMLElement} */
export function diff(run, span, ifNone = "Only files that the check writes have changed.") {
  const url = diffUrl(run, span);
  return show(url, (text) => {
    /** @type {FileDiff[]} */
    const files = JSON.parse(text);
    if (files.length === 0) return h("p.muted", null, ifNone);
    const sum = (/** @type {"added" | "removed"} */ kind) =>
      files.reduce((lines, file) => lines + file[kind], 0);
    const total = `${count(files.length, "file")}, +${sum("added")} −${sum("removed")}`;
    const each = files.map((it, index) => file(it, `${url}/${index}`));
    return h("div.diff", null, h("p.muted", null, total), each);
  });
}

/** @type {(file: FileDiff, url: string) => HTMLElement} */
function file({ path, added, removed, bytes, patch }, url) {
  const isSmall = patch !== null;
  const size = `+${added} −${removed}${isSmall ? "" : `, ${compact(bytes)} bytes`}`;
  return h(
    "div.file",
    null,
    h("header", null, foldButton(path, url, isSmall), h("span.muted", null, size)),
    isUnfolded(url, isSmall) && (isSmall ? hunks(patch) : show(url, hunks)),
  );
}

/** @param {string} patch */
function hunks(patch) {
  const lines = patch.split("\n");
  const first = lines.findIndex((line) => line.startsWith("@@"));
  const body = first < 0 ? lines.filter((line) => !line.startsWith("index ")) : lines.slice(first);
  /** @type {Record<string, string>} */
  const looks = { "+": "ins", "-": "del", "@": "span.hunk" };
  const rows = body.map((line) => h(looks[line.charAt(0)] ?? "span", null, line));
  return h("pre", { tabindex: 0 }, h("div", null, rows));
}
