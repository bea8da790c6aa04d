// The changed lines that no test runs or needs, and stepping from one to the next.

/** @import { Place, Run } from "./api.js" */

import { diffUrl, fileKey } from "./diff.js";
import { h } from "./dom.js";
import { setUnfolded } from "./folds.js";
import { count } from "./format.js";
import { icon } from "./icons.js";
import { status } from "./parts.js";

/**
 * @typedef {object} Mark
 * @property {string} id Of its label in the diff.
 * @property {string} path
 * @property {number} line
 * @property {number} lastLine
 * @property {string} what
 */

/** The mark that was last stepped to. It is awaited while its file is being fetched. */
let current = { id: "", isAwaited: false };

export function forgetMark() {
  current = { id: "", isAwaited: false };
}

/** @param {Place} place */
export const markId = ({ kind, path, line }) => `${kind}:${encodeURIComponent(path)}:${line}`;

/**
 * In the order of the diff. A function that nothing calls may be well tested, so it gets no mark.
 * @type {(run: Run) => Mark[]}
 */
export function marksOf({ review: { unprotected, files } }) {
  const order = files.list.map(({ path }) => path);
  const places = unprotected.places.filter(
    ({ kind, path }) => kind !== "uncalled" && order.includes(path),
  );
  places.sort((a, b) => order.indexOf(a.path) - order.indexOf(b.path) || a.line - b.line);
  return places.map((place) => ({
    id: markId(place),
    path: place.path,
    line: place.line,
    lastLine: place.last_line,
    what: place.what,
  }));
}

/** @type {(run: Run, mark: Mark) => void} */
export function goTo(run, { id, path }) {
  const { trees } = run.review.files;
  if (!trees) return;
  current = { id, isAwaited: true };
  setUnfolded(fileKey(diffUrl(run.id, trees), path), true);
}

/** Called after each drawing, since the mark's file may only now have been unfolded or fetched. */
export function revealMark() {
  const label = current.isAwaited && document.getElementById(current.id);
  if (!label) return;
  current.isAwaited = false;
  label.focus({ preventScroll: true });
  label.scrollIntoView({ block: "center" });
}

/** @param {Run} run */
export function stepper(run) {
  const marks = marksOf(run);
  if (marks.length === 0) return null;
  const at = marks.findIndex(({ id }) => id === current.id);
  /** @type {(name: string, key: string, mark: Mark | undefined) => HTMLElement} */
  const step = (name, key, mark) => {
    const attributes = {
      type: "button",
      title: `${name} (${key})`,
      "aria-label": name,
      "aria-keyshortcuts": key,
      onclick: () => mark && goTo(run, mark),
    };
    return h(`button.step.${key}`, attributes, icon("chevron"), h("kbd", null, key));
  };
  const where = at < 0 ? count(marks.length, "mark") : `${at + 1} of ${marks.length}`;
  return h(
    "div.stepper",
    { role: "group", "aria-label": "Lines that no test protects" },
    h("span", { role: "status" }, status("warning", where)),
    step("Previous mark", "p", marks.at(Math.max(at, 0) - 1)),
    step("Next mark", "n", marks[(at + 1) % marks.length]),
  );
}

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]"))
    return;
  for (const button of document.querySelectorAll("button")) {
    if (button.ariaKeyShortcuts === event.key) button.click();
  }
});
