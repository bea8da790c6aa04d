// One run, or a task by its run: its verdict, what a person can do about it, and its tabs.

/** @import { Run, Task } from "./api.js" */

import { answer, approve, disarm, reject } from "./actions.js";
import { diff } from "./diff.js";
import { h } from "./dom.js";
import { capital, clock, compact, sentence } from "./format.js";
import { forgetMark, stepper } from "./marks.js";
import {
  amount,
  avatar,
  badge,
  button,
  crumbs,
  doing,
  labelled,
  markdown,
  prose,
  repoLink,
  runLink,
  section,
  status,
  tone,
} from "./parts.js";
import { changes, review } from "./review.js";
import { timeline } from "./timeline.js";
import { redraw } from "./updates.js";

/** @type {Record<string, (run: Run) => HTMLElement>} */
const TABS = { review, timeline, diff: changes, summary };

/**
 * What the reader has before them. The first tab stays when the run ends under their eyes. Files
 * that change meanwhile are shown only when they ask, so that they approve nothing unread.
 * @type {{ tab: string, changedTree: string | undefined } | null}
 */
let opened = null;

export function forgetRun() {
  opened = null;
  forgetMark();
}

/** @type {(run: Run, tab?: string) => HTMLElement} */
export function runPage(run, asked) {
  const changedTree = run.review.changed_since?.tree;
  opened ??= { tab: run.is_live ? "timeline" : "review", changedTree };
  const tab = asked ?? opened.tab;
  return h(
    "div.page.run",
    null,
    heading(run),
    verdict(run),
    h("div.slot", null, changedSince(run)),
    h("div.slot", null, run.task && taskLine(run.task, run.id)),
    toolbar(run, tab),
    h("div", { "data-key": tab }, TABS[tab]?.(run)),
  );
}

/** @param {Run} run */
function heading(run) {
  // The review shows a request of several lines whole.
  const title = run.review.request?.includes("\n") ? run.review.request.split("\n")[0] : run.title;
  const facts = [`Armed ${clock(run.armed)}`, `run ${run.id}`].map((fact) => h("span", null, fact));
  return h(
    "header.heading",
    null,
    crumbs(run.repo && repoLink(run.repo), run.loop),
    h("div", null, h("h1", null, title), h("p.meta", null, facts)),
  );
}

/** @param {Run} run */
function verdict(run) {
  const { verdict, is_stale, needs } = run.review;
  const turn = run.role && h("span.turn", null, avatar(run.role), doing(run.role));
  const question = run.task?.run === run.id && !run.can_approve && run.task.question;
  const items = needs.map((need) => h("li", null, prose(sentence(need))));
  const facts = labelled([
    ["Now", run.running && h("p", null, prose(run.running))],
    ["Stale", run.staleness && h("p", null, run.staleness)],
    ["Question", question && question !== verdict && h("p.verbatim", null, prose(question))],
    // While a run is armed, the agent is sent back for these.
    [
      run.standing === "armed" ? "Open" : "Needs you",
      needs.length > 0 && h("ul.bullets", null, items),
    ],
  ]);
  return h(
    `section.panel.verdict.${tone(is_stale ? "stale" : run.standing)}`,
    { "aria-label": "Verdict" },
    h("p.badges", null, badge(run.standing), is_stale && badge("stale"), turn),
    h("p.lead", null, prose(sentence(verdict))),
    h("dl.slot.labelled", null, facts),
  );
}

/**
 * The files that have changed since the verdict, if the page shows their diff.
 * @param {Run} run
 */
function shownChange({ review: { changed_since } }) {
  return changed_since?.tree === opened?.changedTree ? changed_since : null;
}

/** @param {Run} run */
function changedSince(run) {
  const { changed_since, files } = run.review;
  if (!changed_since || !files.trees) return null;
  if (shownChange(run)) {
    const span = { from: files.trees.to, to: changed_since.tree };
    return section("Changed since the verdict", diff(run.id, span));
  }
  const showChange = () => {
    if (opened) opened.changedTree = changed_since.tree;
    redraw();
  };
  return h(
    "div.panel.strip",
    null,
    status("warning", "Files have changed while this page was open"),
    button("Show what changed", showChange),
  );
}

/** @type {(task: Task, run: string) => HTMLElement} */
function taskLine(task, run) {
  const cost = task.cost ? ` and ${amount("cost", task.cost)}` : "";
  const facts = [
    task.ground,
    task.acceptance && prose(task.acceptance),
    `${compact(task.tokens)} tokens${cost} in all attempts`,
    task.run !== run && runLink(task.run, "See the latest attempt"),
  ];
  const meta = facts.filter(Boolean).map((fact) => h("span", null, fact));
  return h(
    "div.panel.strip",
    null,
    h("b", null, `Task ${task.id}`),
    status(task.standing),
    h("p.meta", null, meta),
  );
}

/**
 * It stays in view, so that a person can act from wherever they have read to.
 * @type {(run: Run, tab: string) => HTMLElement}
 */
function toolbar(run, tab) {
  const tabs = Object.keys(TABS).map((name) => {
    const current = name === tab ? "page" : null;
    return h("a", { href: `#/run/${run.id}/${name}`, "aria-current": current }, capital(name));
  });
  const task = run.task?.run === run.id ? run.task : null;
  const question = task?.question;
  const actions = [
    run.is_live && button("Disarm", () => disarm(run.id, run.loop)),
    question && button("Answer", () => answer(task.repo, task.id, task.text, question)),
    task?.status === "done" && button("Reject", () => reject(task, run.comes_off)),
    run.can_approve && button("Approve", () => approve(run, shownChange(run)), "primary"),
  ];
  return h(
    "div.toolbar",
    null,
    h("nav.tabs", { "aria-label": "Views of the run" }, tabs),
    h(
      "div.controls",
      null,
      h("div.slot", null, (tab === "review" || tab === "diff") && stepper(run)),
      h("div.actions.slot", null, actions),
    ),
  );
}

/** @param {Run} run */
function summary(run) {
  return h("article.panel.summary", null, run.summary.map(markdown));
}
