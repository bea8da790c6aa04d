// What a person judges a run by: what was asked, what shows it, and what changed.

/** @import { Edit, Finding, Review, Run } from "./api.js" */

import { h } from "./dom.js";
import { capital } from "./format.js";
import { markdown, prose, section, status } from "./parts.js";
import { diff } from "./texts.js";

const MAX_NAMES = 50;

/** @param {Run} run */
export function review(run) {
  const { request, shown, caveat, fixed, still_red, edits, declared, next } = run.review;
  const asked = request ?? run.goal;
  const task = run.task?.run === run.id ? run.task : null;
  const decided = task?.decisions.filter((text) => !declared.includes(text)) ?? [];
  const leftOut = task?.left_out ?? [];
  const sections = [
    // The heading has room for a line or two.
    (asked !== run.title || asked.length > 100) &&
      section("Request", h("p.panel.request", { tabindex: 0 }, asked)),
    declared.length > 0 && section("The agent declared", declared.map(quote)),
    decided.length > 0 && section("Decided without you", decided.map(quote)),
    (shown.length > 0 || caveat) && listed("Tests that show the change", shown, "good", caveat),
    fixed.length > 0 && listed("Red before, and green now", fixed, "good"),
    still_red.length > 0 && listed("Red before, and still red", still_red, "bad"),
    edits.length > 0 && section("Old tests that changed", h("div.diff", null, edits.map(edit))),
    section("Changed files", changes(run)),
    leftOut.length > 0 && listed("Left out of the commit", leftOut, "path"),
    section("Next", h("div.panel.summary", null, next.map(markdown), folder(run))),
  ];
  return h(
    "div.review",
    null,
    sections.map((content) => h("div.slot", null, content)),
  );
}

/** @param {string} text */
const quote = (text) => h("blockquote", null, text);

/** @param {Run} run */
function folder({ task, root }) {
  return !task && h("p.muted", null, "The run's folder is ", h("code", null, root), ".");
}

/** @type {(title: string, names: string[], look: string, note?: string | null) => HTMLElement} */
function listed(title, names, look, note) {
  const chips = names.slice(0, MAX_NAMES).map((name) => h(`code.chip.${look}`, null, name));
  const more = names.length > MAX_NAMES && `and ${names.length - MAX_NAMES} more`;
  const list = names.length > 0 && h("p.chips", null, chips, more);
  return section(title, h("div.panel.listed", null, list, note && h("p.muted", null, note)));
}

/** @param {Edit} edit */
function edit({ path, name, before, after, judgement }) {
  return h(
    "div.file",
    null,
    h("header", null, h("b", null, name ?? path), name && h("span.muted", null, path)),
    h("p.judgement", null, judgement),
    h("div.forms", null, form("Before", "del", before, after), form("After", "ins", after, before)),
  );
}

/**
 * One form of a test, with the lines marked that the other lacks.
 * @type {(title: string, mark: string, text: string | null, other: string | null) => HTMLElement}
 */
function form(title, mark, text, other) {
  const shared = new Set(other?.split("\n"));
  const lines = text?.split("\n").map((line) => h(shared.has(line) ? "span" : mark, null, line));
  const body = lines
    ? h("pre", { tabindex: 0 }, h("div", null, lines))
    : h("p.muted", null, "It is not there.");
  return h("div", null, h("h3.label", null, title), body);
}

/** @param {Run} run */
export function changes({ id, review: { judged, unjudged } }) {
  if (!judged) return h("p.muted", null, "There is no snapshot of the files to compare.");
  const late = unjudged && [
    h("p", null, status("warning", "Not judged"), " These edits came after the last pass."),
    diff(id, unjudged),
  ];
  return h("div.diff", null, diff(id, judged, "No file had changed by the last pass."), late);
}

/** @param {Run} run */
export function guard({ findings, is_live, review: { is_guarded } }) {
  const nothing = is_live
    ? "Nothing so far. It looks when the check is green, and at the ending."
    : "The guard has found nothing.";
  const word = is_guarded
    ? findings.length === 0 && h("li.muted", null, nothing)
    : h("li", null, status("warning", "The guard was off"), "Nothing kept the tests as they were.");
  return section("Guard", h("ul.panel.notes", null, word, findings.map(finding)));
}

/** @param {Finding} finding */
function finding({ standing, path, line, message, remedy }) {
  const where = path && h("code", null, line ? `${path}:${line}` : path);
  const advice = standing === "blocking" && h("p.muted", null, prose(remedy));
  const what = h("p", null, prose(capital(message)));
  return h("li", null, h("header", null, status(standing), where), what, advice);
}

/** @param {Review} review */
export function warnings({ warnings }) {
  const list = h("div.panel.summary", null, warnings.map(markdown));
  return h("div.slot", null, warnings.length > 0 && section("Warnings", list));
}
