// One run: how it stands, what it has used, and what each pass did.

/** @import { Finding, Markdown, Meter, Moment, Names, Pass, Run } from "./api.js" */

import { disarm } from "./actions.js";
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
  gauge,
  prose,
  repoLink,
  section,
  status,
  time,
  tone,
} from "./parts.js";
import { diff, foldButton, isUnfolded, log } from "./texts.js";

/** @type {Record<string, (run: Run, passes: Pass[]) => HTMLElement>} */
const TABS = { timeline, diff: wholeDiff, summary };

/** @type {(run: Run, tab?: string) => HTMLElement} */
export function runPage(run, tab = "timeline") {
  const passes = run.timeline.flatMap((moment) => moment.pass ?? []);
  const tabs = Object.keys(TABS).map((name) => {
    const current = name === tab ? "page" : null;
    return h("a", { href: `#/run/${run.id}/${name}`, "aria-current": current }, capital(name));
  });
  const story = h(
    "section",
    null,
    h("nav.tabs", { "aria-label": "Views of the run" }, tabs),
    (TABS[tab] ?? timeline)(run, passes),
  );
  const tiles = run.meters.filter((meter) => meter.used !== null || meter.limit).map(tile);
  return h(
    "div.page",
    null,
    heading(run),
    h("dl.panel.tiles", null, tiles),
    h(
      "div.columns",
      null,
      h(
        "div",
        null,
        h("div.slot", null, passes.length > 0 && section("Score", chart(passes))),
        story,
      ),
      h("aside", null, guard(run), signs(run)),
    ),
  );
}

/** @param {Run} run */
function heading(run) {
  const turn =
    run.role &&
    h(
      "span.turn",
      null,
      avatar(run.role),
      run.role === "check" ? "Checking" : `${capital(run.role)} at work`,
    );
  const facts = [`Armed ${clock(run.armed)}`, `run ${run.id}`].map((fact) => h("span", null, fact));
  return h(
    "header.heading",
    null,
    crumbs(run.repo && repoLink(run.repo), run.loop),
    h("div", null, h("h1", null, run.goal), h("p.meta", null, facts)),
    run.is_live && button("Disarm", () => disarm(run.id, run.loop)),
    h("div.standing", null, badge(run.standing), turn, h("p", null, prose(capital(run.news)))),
  );
}

/** @param {Meter} meter */
function tile(meter) {
  const { kind, used, limit } = meter;
  const of = limit !== null && h("small", null, ` of ${amount(kind, limit)}`);
  const value = h("dd", null, used === null ? "–" : amount(kind, used), of, gauge(meter));
  return h("div", null, h("dt", null, kind === "files" ? "Files changed" : capital(kind)), value);
}

/** @type {(run: Run, passes: Pass[]) => HTMLElement} */
function timeline(run, passes) {
  const items = run.timeline.map((moment) => {
    const { pass } = moment;
    return pass ? passItem(run, moment, pass, passes[pass.index - 1]) : eventItem(moment);
  });
  // Shown newest first by the style sheet. In this order, a new pass moves no open log.
  return h("ol.panel.timeline", null, items);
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
      attachments(run, pass, before),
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

/** @type {(run: Run, pass: Pass, before: Pass | undefined) => HTMLElement} */
function attachments(run, pass, before) {
  const base = `/api/runs/${run.id}`;
  const all = pass.checks.map((check, index) => ({
    name: pass.checks.length > 1 ? `Log of ${check.name}` : "Log",
    url: check.is_withheld ? null : `${base}/log/${pass.index}/${index}`,
    draw: log,
  }));
  if (before?.has_tree && pass.has_tree && pass.changed.count > 0) {
    all.push({ name: "Diff", url: `${base}/diff/${before.index}/${pass.index}`, draw: diff });
  }
  const buttons = all.map(({ name, url }) =>
    url ? foldButton(name, url) : h("span.muted", null, `${name}: hidden until the run ends`),
  );
  const open = all.map(({ url, draw }) => url !== null && isUnfolded(url) && draw(url));
  return h("div.attachments", null, h("div.folds", null, buttons), open);
}

/** @type {(run: Run, passes: Pass[]) => HTMLElement} */
function wholeDiff(run, passes) {
  const last = passes.findLast((pass) => pass.has_tree)?.index ?? 0;
  return diff(`/api/runs/${run.id}/diff/0/${last}`);
}

/** @param {Run} run */
function summary(run) {
  return h("article.panel.summary", null, run.summary.map(markdown));
}

/** @type {(node: Markdown) => HTMLElement | string} */
function markdown(node) {
  return typeof node === "string" ? node : h(node.tag, null, node.children.map(markdown));
}

/** @param {Run} run */
function guard({ findings }) {
  const none = findings.length === 0 && h("li.muted", null, "The guard has found nothing.");
  return section("Guard", h("ul.panel.notes", null, findings.map(finding), none));
}

/** @param {Finding} finding */
function finding({ standing, path, line, message, remedy }) {
  const where = path && h("code", null, line ? `${path}:${line}` : path);
  const advice = standing === "blocking" && h("p.muted", null, prose(remedy));
  const what = h("p", null, prose(capital(message)));
  return h("li", null, h("header", null, status(standing), where), what, advice);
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
