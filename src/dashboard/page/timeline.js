// How a run went: what it has used, what each pass did, and what the guard has found.

/** @import { Finding, Log, Meter, Moment, Names, Pass, Run } from "./api.js" */

import { chart, verdict } from "./chart.js";
import { diff, diffUrl } from "./diff.js";
import { h } from "./dom.js";
import { foldButton, isUnfolded } from "./folds.js";
import { capital, compact, sentence, span } from "./format.js";
import { icon } from "./icons.js";
import { amount, gauge, prose, section, status, time, tone } from "./parts.js";
import { log } from "./texts.js";

/** @param {Run} run */
export function timeline(run) {
  const passes = run.timeline.flatMap((moment) => moment.pass ?? []);
  const charts = run.progress.map((series) => chart(series, passes));
  const items = run.timeline.map((moment) => {
    const { pass } = moment;
    return pass ? passItem(run, moment, pass, passes[pass.index - 1]) : eventItem(moment);
  });
  const tiles = run.meters.filter((meter) => meter.used !== null || meter.limit).map(tile);
  // The style sheet shows the newest first. In this order, a new pass moves no open log.
  const story = h(
    "div.sections",
    null,
    h("div.sections.slot", null, charts),
    h("ol.panel.timeline", null, items),
  );
  return h(
    "div.sections",
    null,
    h("dl.panel.tiles", null, tiles),
    h("div.columns", null, story, h("aside.sections", null, guard(run), signs(run))),
  );
}

/** @param {Meter} meter */
function tile(meter) {
  const { kind, used, limit } = meter;
  const of = limit !== null && h("small", null, ` of ${amount(kind, limit)}`);
  const value = h("dd", null, used === null ? "–" : amount(kind, used), of, gauge(meter));
  return h("div", null, h("dt", null, kind === "files" ? "Files changed" : capital(kind)), value);
}

/** @param {Moment} moment */
function eventItem({ at, text, logs }) {
  const line = h("header", null, h("p.muted", null, prose(text)), time(at));
  return h(
    "li",
    null,
    h("span.pin.off", null, icon("dot")),
    h("div", null, line, logs.length > 0 && attachments(logs.map(logOf))),
  );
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
    h("p", null, h("b", null, pass.name), " ", moment.text),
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
      attachments([...moment.logs.map(logOf), ...editsOf(run, pass)]),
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

/** @typedef {{ name: string, url: string | null, draw: (url: string) => HTMLElement }} Attachment */

/** @type {(check: Log) => Attachment} */
const logOf = ({ name, url }) => ({ name, url, draw: log });

/** @type {(run: Run, pass: Pass) => Attachment[]} */
function editsOf({ id }, { edits }) {
  return edits ? [{ name: "Edits", url: diffUrl(id, edits), draw: () => diff(id, edits) }] : [];
}

/** @param {Attachment[]} all */
function attachments(all) {
  const buttons = all.map(({ name, url }) =>
    url ? foldButton(name, url) : h("span.muted", null, `${name}: hidden until the run ends`),
  );
  const open = all.map(({ url, draw }) => url !== null && isUnfolded(url) && draw(url));
  return h("div.attachments", null, h("div.folds", null, buttons), open);
}

/** @param {Run} run */
function guard({ findings, is_live, is_guarded }) {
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
  const what = h("p", null, prose(sentence(message)));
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
