// The files that differ between two trees, with a mark on each changed line that no test protects.

/** @import { FileDiff, Span } from "./api.js" */
/** @import { Mark } from "./marks.js" */

import { gap, listing, row } from "./code.js";
import { h, once } from "./dom.js";
import { foldButton, isUnfolded } from "./folds.js";
import { compact, sentence } from "./format.js";
import { status } from "./parts.js";
import { show } from "./texts.js";

/**
 * @typedef {object} Evidence
 * @property {Mark[]} marks
 * @property {(path: string) => (HTMLElement | false)[]} tags What there is to say of a file.
 */

/** A diff of more changed lines than this is laid out only as it is scrolled to. */
const MAX_LAID_OUT = 300;

/** @type {Evidence} */
const NO_EVIDENCE = { marks: [], tags: () => [] };

/** @type {(run: string, span: Span) => string} */
export const diffUrl = (run, { from, to }) => `/api/runs/${run}/files/${from}/${to}`;

/** @type {(url: string, path: string) => string} */
export const fileKey = (url, path) => `${url} ${path}`;

/** @type {(added: number, removed: number) => HTMLElement} */
export function size(added, removed) {
  return h(
    "span.size",
    null,
    h("span.good", null, `+${added}`),
    " ",
    h("span.bad", null, `−${removed}`),
  );
}

/** @type {(run: string, span: Span, evidence?: Evidence) => HTMLElement} */
export function diff(run, span, evidence = NO_EVIDENCE) {
  const url = diffUrl(run, span);
  return show(url, (text) => {
    /** @type {FileDiff[]} */
    const files = JSON.parse(text);
    if (files.length === 0) return h("p.muted", null, "No file was edited.");
    const isLong = files.reduce((sum, file) => sum + file.added + file.removed, 0) > MAX_LAID_OUT;
    const cards = files.map((file, index) => card(file, { url, index, isLong }, evidence));
    return h("div.stacked", null, cards);
  });
}

/** @type {(file: FileDiff, within: { url: string, index: number, isLong: boolean }, evidence: Evidence) => HTMLElement} */
function card(file, { url, index, isLong }, evidence) {
  const { path, added, removed, bytes, patch, words } = file;
  const key = fileKey(url, path);
  const marks = evidence.marks.filter((mark) => mark.path === path);
  const isSmall = patch !== null;
  const facts = [
    ...evidence.tags(path),
    !isSmall && h("span.muted", null, `${compact(bytes)} bytes`),
    size(added, removed),
  ];
  /** @param {string} text */
  const body = (text) =>
    once(key + JSON.stringify(marks), () =>
      listing(hunks(text, words, marks), "numbered.signed", isLong),
    );
  return h(
    "div.file",
    { "data-key": key, tabindex: -1 },
    h("header", null, foldButton(path, key, isSmall), h("span.facts", null, facts)),
    isUnfolded(key, isSmall) && (isSmall ? body(patch) : show(`${url}/${index}`, body)),
  );
}

/** @type {(patch: string, words: FileDiff["words"], marks: Mark[]) => HTMLElement[]} */
function hunks(patch, words, marks) {
  const lines = patch.split("\n");
  const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
  const unplaced = new Set(marks);
  const rows = [];
  let number = 0;
  for (const [index, line] of lines.entries()) {
    const sign = line.charAt(0);
    if (index < firstHunk || firstHunk < 0) {
      // Git's header says whether the file is new, binary or executable.
      if (!/^(index |--- |\+\+\+ |new file mode 100644|$)/.test(line)) rows.push(gap(line));
    } else if (sign === "+" || sign === "-" || sign === " ") {
      const text = words[index] ?? [{ text: line.slice(1), is_changed: false }];
      const element = row(sign, text, sign === "-" ? null : number);
      for (const mark of sign === "+" ? marks : []) {
        if (number < mark.line || number > mark.lastLine) continue;
        element.classList.add("marked");
        if (unplaced.delete(mark)) rows.push(label(mark));
      }
      rows.push(element);
      if (sign !== "-") number += 1;
    } else if (line !== "") {
      number = Number(/^@@ -\S+ \+(\d+)/.exec(line)?.[1] ?? number);
      rows.push(gap(line));
    }
  }
  // A function that has only lost lines has none to mark, and a long diff is cut off.
  const others = [...unplaced].map((mark) => label(mark, `, at line ${mark.line}`));
  return [...others, ...rows];
}

/** @type {(mark: Mark, where?: string) => HTMLElement} */
function label({ id, what }, where = "") {
  return h("span.flag", { id, tabindex: -1 }, status("warning", sentence(what) + where));
}
