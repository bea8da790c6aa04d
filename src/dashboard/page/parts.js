// The small pieces that the views share. A status always has a shape and a word, besides a colour.

/** @import { Link, Markdown, Meter } from "./api.js" */
/** @import { Child } from "./dom.js" */

import { h } from "./dom.js";
import { ago, capital, compact, span } from "./format.js";
import { icon } from "./icons.js";

/** Any other word is a way of failing. */
const TONES = {
  good: ["passed", "pass", "done", "approved", "fixed", "shown", "tested"],
  busy: ["armed", "running"],
  ask: ["needs-review", "blocked", "not-merged", "warning", "unproven", "stale", "read"],
  wait: ["pending", "idle"],
  pause: ["paused"],
  off: ["disarmed", "stopped", "undone", "remark"],
  dead: ["dead"],
};

/** @param {string} standing */
export function tone(standing) {
  return Object.entries(TONES).find(([, words]) => words.includes(standing))?.[0] ?? "bad";
}

/** @param {string} standing */
const word = (standing) => capital(standing.replaceAll("-", " "));

/** @type {(standing: string, text?: string) => HTMLElement} */
export function status(standing, text = word(standing)) {
  return h(`span.status.${tone(standing)}`, null, icon(tone(standing)), text);
}

/** @param {string} standing */
export function badge(standing) {
  return h(`span.badge.${tone(standing)}`, null, icon(tone(standing)), word(standing));
}

/** @param {string} role */
export function avatar(role) {
  return h("span.avatar", { "data-role": role, title: role }, icon(role));
}

/** @type {Record<string, string>} */
const DOINGS = { check: "Checking", merge: "Merging" };

/** @param {string} role */
export const doing = (role) => DOINGS[role] ?? `${capital(role)} at work`;

/** @param {string} at */
export function time(at) {
  return h("time", { datetime: at, title: new Date(at).toLocaleString() }, ago(at));
}

/** @type {(text: string, onclick: () => void, look?: string) => HTMLElement} */
export function button(text, onclick, look = "plain") {
  return h(`button.${look}`, { type: "button", "data-key": text, onclick }, text);
}

/** @param {Link} repo */
export function repoLink(repo) {
  return h("a", { href: `#/repo/${repo.key}` }, repo.name);
}

/** @type {(run: string | null, text: string) => HTMLElement} */
export function runLink(run, text) {
  return run ? h("a", { href: `#/run/${run}` }, text) : h("span", null, text);
}

/** @param {Child[]} steps */
export function crumbs(...steps) {
  const rest = steps.filter(Boolean).map((step) => h("span", null, icon("chevron"), step));
  return h("nav.crumbs", { "aria-label": "Breadcrumb" }, h("a", { href: "#/" }, "Overview"), rest);
}

/** @type {(title: string, ...content: Child[]) => HTMLElement} */
export function section(title, ...content) {
  return h("section", null, h("h2.label", null, title), ...content);
}

/**
 * The rows of a `dl`, without those that have no content.
 * @param {[string, Child][]} rows
 */
export function labelled(rows) {
  const present = rows.filter(([, content]) => [content].flat(2).some(Boolean));
  return present.map(([label, content]) =>
    h("div", null, h("dt", null, label), h("dd", null, content)),
  );
}

/**
 * A message from loophook, whose `commands` are set as code.
 * @param {string} text
 */
export function prose(text) {
  const pieces = text.split(/`([^`\n]+)`/);
  return pieces.map((piece, index) => (index % 2 ? h("code", null, piece) : piece));
}

/** @type {(node: Markdown) => HTMLElement | string} */
export function markdown(node) {
  return typeof node === "string" ? node : h(node.tag, null, node.children.map(markdown));
}

/** @type {(kind: Meter["kind"], value: number) => string} */
export function amount(kind, value) {
  if (kind === "time") return span(value);
  return kind === "cost" ? `$${value.toFixed(2)}` : compact(value);
}

/** @param {Meter} meter */
export function gauge({ kind, used, limit }) {
  if (!limit) return null;
  const value = used ?? 0;
  const look = value >= limit * 0.9 ? "progress.high" : "progress";
  return h(look, { value, max: limit, "aria-label": `${kind} used` });
}

/** @param {Meter} meter */
export function usage(meter) {
  const { kind, used, limit } = meter;
  const of = limit ? ` of ${amount(kind, limit)}` : "";
  const unit = kind === "time" || kind === "cost" ? "" : ` ${kind}`;
  return h("span.usage", null, gauge(meter), `${amount(kind, used ?? 0)}${of}${unit}`);
}
