// One run, or a task by its run: how it stands, what it has used, and what each pass did.

/** @import { Meter, Moment, Names, Pass, Run, Task } from "./api.js" */

import { answer, approve, disarm, reject } from "./actions.js";
import { chart, passName, verdict } from "./chart.js";
import { h } from "./dom.js";
import { capital, clock, compact, span } from "./format.js";
import { icon } from "./icons.js";
import {
  amount,
  avatar,
  badge,
  button,
  crumbs,
  doing,
  gauge,
  markdown,
  prose,
  repoLink,
  runLink,
  section,
  status,
  time,
  tone,
} from "./parts.js";
import { changes, guard, review, warnings } from "./review.js";
import { diff, diffUrl, foldButton, isUnfolded, log } from "./texts.js";

/** @type {Record<string, (run: Run) => HTMLElement>} */
const TABS = { review, timeline, diff: changes, summary };

/** The tab that a run opened on, which stays when it ends under a reader's eyes. */
let opened = { run: "", tab: "" };

/** @type {(run: Run, tab?: string) => HTMLElement} */
export function runPage(run, asked) {
  if (opened.run !== run.id) opened = { run: run.id, tab: run.is_live ? "timeline" : "review" };
  const tab = asked ?? opened.tab;
  const tabs = Object.keys(TABS).map((name) => {
    const current = name === tab ? "page" : null;
    return h("a", { href: `#/run/${run.id}/${name}`, "aria-current": current }, capital(name));
  });
  const story = h(
    "section",
    null,
    h("nav.tabs", { "aria-label": "Views of the run" }, tabs),
    h("div", { "data-key": tab }, TABS[tab]?.(run)),
  );
  const tiles = run.meters.filter((meter) => meter.used !== null || meter.limit).map(tile);
  const aside = h("aside", null, guard(run), warnings(run.review), signs(run));
  return h(
    "div.page",
    null,
    heading(run),
    h("div.slot", null, run.task && taskLine(run.task, run.id)),
    h("dl.panel.tiles", null, tiles),
    h("div.columns", null, story, aside),
  );
}

/** @param {Run} run */
function heading(run) {
  const turn = run.role && h("span.turn", null, avatar(run.role), doing(run.role));
  const facts = [`Armed ${clock(run.armed)}`, `run ${run.id}`].map((fact) => h("span", null, fact));
  const task = run.task?.run === run.id ? run.task : null;
  const question = task?.question;
  return h(
    "header.heading",
    null,
    crumbs(run.repo && repoLink(run.repo), run.loop),
    h("div", null, h("h1", null, run.title), h("p.meta", null, facts)),
    h(
      "div.actions",
      null,
      run.is_live && button("Disarm", () => disarm(run.id, run.loop)),
      question && button("Answer", () => answer(task.repo, task.id, task.text, question)),
      task?.status === "done" && button("Reject", () => reject(task)),
      run.can_approve && button("Approve", () => approve(run), "primary"),
    ),
    h("div.standing", null, badge(run.standing), turn, h("p", null, prose(capital(run.news)))),
  );
}

/** @type {(task: Task, run: string) => HTMLElement} */
function taskLine(task, run) {
  const cost = task.cost ? ` and ${amount("cost", task.cost)}` : "";
  const facts = [
    task.acceptance && prose(task.acceptance),
    `${compact(task.tokens)} tokens${cost} in all attempts`,
    task.run !== run && runLink(task.run, "See the latest attempt"),
  ];
  const meta = facts.filter(Boolean).map((fact) => h("span", null, fact));
  return h(
    "div.panel.supervisor",
    null,
    h("b", null, `Task ${task.id}`),
    status(task.verified ?? task.status),
    h("p.meta", null, meta),
  );
}

/** @param {Meter} meter */
function tile(meter) {
  const { kind, used, limit } = meter;
  const of = limit !== null && h("small", null, ` of ${amount(kind, limit)}`);
  const value = h("dd", null, used === null ? "–" : amount(kind, used), of, gauge(meter));
  return h("div", null, h("dt", null, kind === "files" ? "Files changed" : capital(kind)), value);
}

/** @param {Run} run */
function timeline(run) {
  const passes = run.timeline.flatMap((moment) => moment.pass ?? []);
  const charts = run.progress.map((series) => chart(series, passes));
  const items = run.timeline.map((moment) => {
    const { pass } = moment;
    return pass ? passItem(run, moment, pass, passes[pass.index - 1]) : eventItem(moment);
  });
  // Shown newest first by the style sheet. In this order, a new pass moves no open log.
  return h(
    "div.review",
    null,
    h("div.review.slot", null, charts),
    h("ol.panel.timeline", null, items),
  );
}

/** @param {Moment} moment */
function eventItem({ at, text }) {
  const line = h("header", null, h("p.muted", null, prose(capital(text))), time(at));
  return h("li", null, h("span.pin.off", null, icon("dot")), h("div", null, line));
}

/** @type {(run: Run, moment: Moment, pass: Pass, before: Pass | undefined) => HTMLElement} */
function passItem(run, moment, pass, before) {
  const tokens = (pass.spent.tokens ?? 0) - (before?.spent.tokens ?? 0);
  const cost = [
    tokens > 0 && `${compact(tokens)} tokens`,
    before && span(pass.spent.millis - before.spent.millis),
  ];
  const meta = cost.filter(Boolean).map((fact) => h("span", null, fact));
  const header = h(
    "header",
    null,
    h("p", null, h("b", null, passName(pass)), " ", moment.text),
    h("p.meta", null, meta, time(moment.at)),
  );
  const shade = tone(verdict(pass));
  const lists = [
    names("Fixed", pass.fixed, "good"),
    names("Gone", pass.gone, "bad"),
    names("Broke", pass.broken, "bad"),
    names("Failing", pass.failing, "off"),
    before && names("Edited", pass.changed, "path"),
  ];
  return h(
    "li",
    null,
    h(`span.pin.${shade}`, { role: "img", "aria-label": verdict(pass) }, icon(shade)),
    h(
      "div",
      null,
      header,
      pass.doubt && h("p.doubt", null, status("warning", "Not accepted"), " ", prose(pass.doubt)),
      pass.said && h("blockquote", null, pass.said),
      h("dl.names", null, lists),
      attachments(run, pass),
    ),
  );
}

/** @type {(title: string, names: Names, look: string) => HTMLElement[]} */
function names(title, { first, count }, look) {
  if (count === 0) return [];
  const chips = first.map((name) => h(`code.chip.${look}`, null, name));
  const more = count > first.length && h("span.muted", null, `and ${count - first.length} more`);
  return [h("dt", null, title), h("dd", null, chips, more)];
}

/** @type {(run: Run, pass: Pass) => HTMLElement} */
function attachments(run, pass) {
  const { edits } = pass;
  const all = pass.checks.map((check, index) => ({
    name: pass.checks.length > 1 ? `Log of ${check.name}` : "Log",
    url: check.is_withheld ? null : `/api/runs/${run.id}/log/${pass.index}/${index}`,
    draw: log,
  }));
  if (edits)
    all.push({ name: "Edits", url: diffUrl(run.id, edits), draw: () => diff(run.id, edits) });
  const buttons = all.map(({ name, url }) =>
    url ? foldButton(name, url) : h("span.muted", null, `${name}: hidden until the run ends`),
  );
  const open = all.map(({ url, draw }) => url !== null && isUnfolded(url) && draw(url));
  return h("div.attachments", null, h("div.folds", null, buttons), open);
}

/** @param {Run} run */
function summary(run) {
  return h("article.panel.summary", null, run.summary.map(markdown));
}

/** @param {Run} run */
function signs(run) {
  const items = run.signs.toReversed().map(({ text }) => {
    const [, date, failed, avoid] = /^(\S+) Failed: (.+?) \| Avoid: (.+)$/.exec(text) ?? [];
    if (!date) return h("li", null, text);
    const lesson = h("p", null, h("b", null, "Avoid: "), avoid);
    return h("li", null, lesson, h("p.muted", null, `Failed on ${date}: ${failed}`));
  });
  const none = items.length === 0 && h("li.muted", null, "No lesson has been written down.");
  return section("Signs", h("ul.panel.notes", null, items, none));
}
