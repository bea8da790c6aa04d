// What a person judges a run by, after its verdict: the parts of its summary, in the same order.

/** @import { ChangedFile, NamedTest, OldTest, Place, Requirement, Run } from "./api.js" */
/** @import { Child } from "./dom.js" */

import { source, wordDiff } from "./code.js";
import { diff, diffUrl, fileKey, size } from "./diff.js";
import { h } from "./dom.js";
import { foldButton, isUnfolded, setUnfolded, shortened } from "./folds.js";
import { count, sentence } from "./format.js";
import { icon } from "./icons.js";
import { goTo, markId, marksOf } from "./marks.js";
import { button, labelled, markdown, prose, status } from "./parts.js";

const MAX_NAMES = 50;
/** Of a longer list of tests or places, the rest is folded. */
const MAX_UNFOLDED = 12;

/** @typedef {{ title: string, number?: number, content: Child[] }} Part */

/** @param {Run} run */
export function review(run) {
  const { old_tests, new_tests, went, came, shown, caveat, still_red, mended } = run.review;
  const leftOut = run.task?.run === run.id ? run.task.left_out : [];
  /** @type {Part[]} */
  const all = [
    requirements(run),
    remarks(run),
    unprotected(run),
    {
      title: "Old tests that changed",
      number: old_tests.length,
      content: [old_tests.map(oldTest), listed(went, "bad", "Went"), listed(came, "path", "Came")],
    },
    { title: "New tests", number: new_tests.length, content: [newTests(run)] },
    {
      title: "Tests that show the change",
      number: shown.length,
      content: [listed(shown, "good"), note(caveat)],
    },
    { title: "Red before, and still red", content: [listed(still_red, "bad")] },
    { title: "Red before, and green now", content: [listed(mended, "good")] },
    { title: "Files", number: run.review.files.list.length, content: [changes(run)] },
    { title: "Left out of the commit", content: [listed(leftOut, "path")] },
    { title: "Next", content: [h("div.panel.summary", null, run.next.map(markdown), folder(run))] },
  ];
  const parts = all.filter(({ content }) => content.flat(2).some(Boolean));
  const sections = parts.map(({ title, content }) =>
    h(
      "section",
      { "data-key": title, tabindex: -1 },
      h("h2.label", null, title),
      h("div.stacked", null, ...content),
    ),
  );
  const links = parts.map(({ title, number }) =>
    jump("button.quiet", title, title, h("small", null, number || null)),
  );
  return h(
    "div.reading",
    null,
    h("div.sections.review", null, sections),
    h("nav.contents", { "aria-label": "Parts of the review" }, links),
  );
}

/**
 * The address names the view, so a link within the page has to be a button.
 * @type {(selector: string, key: string, ...children: Child[]) => HTMLElement}
 */
function jump(selector, key, ...children) {
  const onclick = () => {
    const target = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
    if (!(target instanceof HTMLElement)) return;
    target.focus({ preventScroll: true });
    target.scrollIntoView();
  };
  return h(selector, { type: "button", onclick }, ...children);
}

/** @param {string | null} text */
const note = (text) => text && h("p.muted", null, prose(sentence(text)));

/** @param {string} text */
const verbatim = (text) => h("p.verbatim", null, text);

/** @param {Run} run */
function folder({ task, root }) {
  return !task && h("p.muted", null, "The run's folder is ", h("code", null, root), ".");
}

/** @type {(names: string[], look: string) => Child[]} */
function chips(names, look) {
  const first = names.slice(0, MAX_NAMES).map((name) => h(`code.chip.${look}`, null, name));
  return [first, names.length > MAX_NAMES && `and ${names.length - MAX_NAMES} more`];
}

/** @type {(names: string[], look: string, label?: string) => HTMLElement | false} */
function listed(names, look, label) {
  const opening = label && h("span.muted", null, `${label}: `);
  return names.length > 0 && h("p.panel.padded.chips", null, opening, ...chips(names, look));
}

/**
 * @template T
 * @param {string} key
 * @param {T[]} items
 * @param {(item: T) => HTMLElement} draw
 */
function firstFew(key, items, draw) {
  if (items.length <= MAX_UNFOLDED) return items.map(draw);
  const rest = isUnfolded(key) ? items.slice(MAX_UNFOLDED).map(draw) : [];
  const more = h("p", null, foldButton(`${items.length - MAX_UNFOLDED} more`, key));
  return [...items.slice(0, MAX_UNFOLDED).map(draw), more, ...rest];
}

/** @type {(run: Run) => Part} */
function requirements({ goal, title, review }) {
  const { standing, list } = review.requirements;
  const asked = review.request ?? goal;
  // The heading holds a short request whole.
  const isInHeading = asked === title && asked.length <= 100;
  const content = [
    !isInHeading && h("div.panel.padded", null, shortened("request", asked, verbatim)),
    list.length > 0 && h("ul.panel.divided.requirements", null, list.map(requirement)),
    note(standing),
  ];
  return { title: standing ? "Requirements" : "Request", number: list.length, content };
}

/** @type {Record<Requirement["state"], string>} */
const EVIDENCE = {
  shown: "At least one of these tests fails on the old code.",
  tested: "These tests pass, but none was seen to fail on the old code.",
  read: "No test covers it. The checker read",
  missing: "What is lacking:",
};

/** @type {(requirement: Requirement, index: number) => HTMLElement} */
function requirement({ text, state, evidence, tests }, index) {
  const key = `requirement ${index}`;
  const isOpen = isUnfolded(key);
  const names =
    state === "missing" ? [h("span.muted", null, evidence.join("; "))] : chips(evidence, "path");
  const row = h(
    "button.fold.requirement",
    { type: "button", "aria-expanded": isOpen, onclick: () => setUnfolded(key, !isOpen) },
    icon("chevron"),
    status(state),
    h("span", null, text),
    h("span.chips", null, ...names),
  );
  const explanation = EVIDENCE[state] + (tests.length > 0 ? "" : ` ${evidence.join(", ")}`);
  const details = () =>
    h(
      "div.stacked",
      null,
      note(explanation),
      tests.map((test) => testCard(test)),
    );
  return h("li", null, row, isOpen && details());
}

/** @type {(test: NamedTest, tag?: Child) => HTMLElement} */
function testCard({ name, path, line, source: text }, tag) {
  const facts = h("span.facts", null, tag, name && path && h("span.muted", null, path));
  return h(
    "div.file",
    null,
    h("header", null, h("b", null, name ?? path), facts),
    text === null
      ? h("p.muted", null, "This is an old test, which the change has not touched.")
      : source(text.split("\n"), line ?? 0),
  );
}

/** @type {(run: Run) => Part} */
function remarks({ id, task, is_guarded, review }) {
  const rejections = task?.run === id && !task.is_rejected ? task.rejections : [];
  const { notes, said, decisions, declared, refused, warnings } = review.remarks;
  const unguarded = is_guarded
    ? []
    : ["The guard was off, so nothing kept the tests as they were."];
  /** @type {[string, HTMLElement[]][]} */
  const kinds = [
    ["You rejected earlier work", rejections.map(verbatim)],
    ["The checker notes", notes.map(verbatim)],
    ["The agent said", said.map(verbatim)],
    ["The agent decided", decisions.map(verbatim)],
    ["The agent declared", declared.map(verbatim)],
    ["Refused", refused.map((call) => h("code", null, call))],
    ["Warnings", [...warnings, ...unguarded].map((text) => h("p", null, prose(sentence(text))))],
  ];
  const rows = labelled(kinds);
  return {
    title: "Warnings and decisions",
    number: kinds.flatMap(([, items]) => items).length,
    content: [rows.length > 0 && h("dl.panel.divided.labelled.remarks", null, rows)],
  };
}

/** @type {(run: Run) => Part} */
function unprotected(run) {
  const { sentence, places, more_survivors, unmeasured, unrun_tests } = run.review.unprotected;
  const more = `And ${count(more_survivors, "more line")} in those files, to which no test notices a change.`;
  const content = [
    note(sentence),
    listed(unrun_tests, "bad", "The check never runs these new tests"),
    listed(unmeasured, "path", "No test is known to run these files"),
    firstFew("places", places, (place) => placeCard(run, place)),
    more_survivors > 0 && note(more),
  ];
  const number = places.length + unmeasured.length + unrun_tests.length;
  return { title: "What no test protects", number, content };
}

/** @type {(run: Run, place: Place) => HTMLElement} */
function placeCard(run, place) {
  const { kind, path, line, what, lines } = place;
  const mark = marksOf(run).find(({ id }) => id === markId(place));
  const where = h(
    "span.facts",
    null,
    h("span.muted", null, `${path}:${line}`),
    mark && button("Show in the diff", () => goTo(run, mark), "quiet"),
  );
  const title = status(kind === "uncalled" ? "remark" : "warning", sentence(what));
  return h(
    "div.file",
    null,
    h("header", null, title, where),
    lines.length > 0 && source(lines, line),
  );
}

/** @param {OldTest} test */
function oldTest({ path, name, judgement, lines }) {
  return h(
    "div.file.old-test",
    null,
    h("header", null, h("b", null, name ?? path), name && h("span.muted", null, path)),
    h("p", null, judgement),
    lines.length > 0 && wordDiff(lines),
  );
}

/** @param {Run} run */
function newTests({ review }) {
  return firstFew("new tests", review.new_tests, (test) =>
    testCard(test, test.is_shown && status("shown", "Fails without the change")),
  );
}

/** @param {Run} run */
export function changes(run) {
  const { files, unprotected, is_stale } = run.review;
  if (!files.trees) {
    return h(
      "div",
      null,
      note(files.sentence),
      note("There is no snapshot of the files to compare."),
    );
  }
  const marks = marksOf(run);
  /** @param {string} path */
  const tags = (path) => {
    const marked = marks.filter((mark) => mark.path === path).length;
    const isEarlier = files.list.some((file) => file.is_earlier && file.path === path);
    return [
      marked > 0 && status("warning", count(marked, "mark")),
      unprotected.unmeasured.includes(path) && status("remark", "Not measured"),
      isEarlier && h("span.muted", null, "by the earlier run"),
    ];
  };
  const url = diffUrl(run.id, files.trees);
  /** @param {ChangedFile} file */
  const entry = ({ path, added, removed }) => {
    const facts = h("span.facts", null, tags(path), size(added, removed));
    return jump("button", fileKey(url, path), h("span", null, path), facts);
  };
  // While the files are still on disk, these edits are among those since the verdict.
  const late = !is_stale &&
    run.unjudged && [
      h("p", null, status("warning", "Not judged"), " These edits came after the last pass."),
      diff(run.id, run.unjudged),
    ];
  return h(
    "div.stacked",
    null,
    note(files.sentence ?? "No file had changed by the last pass."),
    files.list.length > 3 && h("div.panel.index", null, files.list.map(entry)),
    files.list.length > 0 && diff(run.id, files.trees, { marks, tags }),
    late,
  );
}
