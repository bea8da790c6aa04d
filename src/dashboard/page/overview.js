// The first page: what needs a person, then a card for each repository.

/** @import { Card, Meter, Need, Overview, Supervisor, Worker } from "./api.js" */

import { answer, disarm, dismiss, stopSupervisor } from "./actions.js";
import { h, svg } from "./dom.js";
import { shortened } from "./folds.js";
import { clock, compact, count, sentence } from "./format.js";
import {
  avatar,
  badge,
  button,
  doing,
  prose,
  repoLink,
  runLink,
  section,
  status,
  time,
  tone,
  usage,
} from "./parts.js";

/** @param {Overview} overview */
export function overviewPage({ totals, supervisor, needs, reports, repos, problems }) {
  const faults = problems.map((text) => h("p.notice", null, status("warning"), prose(text)));
  const isDown = supervisor?.needs_you === true;
  if (repos.length === 0 && !isDown) {
    return h(
      "div.page",
      null,
      faults,
      supervisor?.is_alive && supervisorLine(supervisor),
      welcome(),
    );
  }

  const unlisted = totals.needs - needs.length - Number(isDown);
  const rows = [
    isDown && downSupervisor(supervisor, totals.pending),
    ...needs.map(need),
    unlisted > 0 && h("li.muted", null, `And ${unlisted} more, on their repositories' pages.`),
  ];
  const cards = repos.map(card);
  return h(
    "div.page",
    null,
    h("header.hero", null, h("h1", null, headline(totals)), figures(totals)),
    // Every slot is always filled, so that an update moves no focus from one to another.
    h(
      "div.slot",
      null,
      totals.needs > 0 && h("ul.panel.needs", { "aria-label": "Needs you" }, rows),
    ),
    h("div.slot", null, faults),
    h("div.slot", null, supervisor && !isDown && supervisorLine(supervisor)),
    h(
      "div.slot",
      null,
      reports.length > 0 &&
        section("Finished without you", h("ul.panel.rows", null, reports.map(need))),
    ),
    h("div.slot", null, cards.length > 0 && section("Repositories", h("div.cards", null, cards))),
  );
}

/** @param {Overview["totals"]} totals */
function headline({ needs, reports, running, pending, stale }) {
  if (needs > 0) return `${count(needs, "thing needs", "things need")} you`;
  if (reports > 0) return `${count(reports, "finished change")} to read`;
  if (running > 0) return "At work, and nothing needs you";
  if (pending > 0) return `${pending} pending, and nothing is running`;
  if (stale > 0) return `${count(stale, "verdict is", "verdicts are")} stale`;
  return "All quiet";
}

/** @param {Overview["totals"]} totals */
function figures({ running, pending, done, tokens }) {
  const all = {
    Running: running,
    Pending: pending,
    "Passed in 24 h": done,
    "Tokens in 24 h": tokens,
  };
  const items = Object.entries(all).map(([name, value]) =>
    h("div", null, h("dt", null, name), h("dd", null, compact(value))),
  );
  return h("dl.figures", null, items);
}

/** @param {Need} it */
export function need(it) {
  const { run, task } = it;
  const key = `${it.repo.key} ${it.label} ${run}`;
  const where = h(
    "p.meta",
    null,
    repoLink(it.repo),
    h("span", null, it.label),
    it.at && time(it.at),
  );
  return h(
    "li.need",
    { "data-key": key },
    badge(it.standing),
    h(
      "div",
      null,
      h("div.subject", null, h("h3", null, runLink(run, it.title)), where),
      shortened(key, it.question, (text) => h("p.question", null, prose(sentence(text)))),
    ),
    h(
      "div.actions",
      null,
      task && button("Answer", () => answer(it.repo.name, task, it.title, it.question), "primary"),
      it.can_disarm && run && button("Disarm", () => disarm(run, it.label)),
      it.can_dismiss && button("Dismiss", () => dismiss(run), "quiet"),
      !task && !it.can_disarm && run && h("a.button", { href: `#/run/${run}` }, "Review"),
    ),
  );
}

/** @type {(supervisor: Supervisor, pending: number) => HTMLElement} */
function downSupervisor({ standing, ended }, pending) {
  let title = "The supervisor has died";
  if (standing === "failed") title = "The supervisor could not go on";
  if (standing === "stopped") title = `The supervisor stopped with ${count(pending, "task")} left`;
  const advice = "No new task will start. `loophook up` carries on where it left off.";
  const lines = ended ? `${sentence(ended.trim())}\n${advice}` : advice;
  return h(
    "li.need",
    { "data-key": "supervisor" },
    badge(standing),
    h("div", null, h("h3", null, title), h("p.question", null, prose(lines))),
    h(
      "div.actions",
      null,
      ended ? button("Dismiss", () => dismiss(null)) : button("Clean up", stopSupervisor),
    ),
  );
}

/** @param {Supervisor} supervisor */
function supervisorLine({ standing, is_alive, ended, used, budget, deadline }) {
  return h(
    "div.panel.strip",
    null,
    status(standing, `Supervisor ${standing}`),
    h("span.muted", null, is_alive ? `until ${clock(deadline)}` : prose(sentence(ended ?? ""))),
    usage({ kind: "tokens", used, limit: budget }),
    is_alive && button("Stop", stopSupervisor),
  );
}

/** @param {Card} repo */
function card(repo) {
  const recent = repo.recent.map(({ run, standing, is_stale, title, at }) =>
    h(
      "li",
      null,
      h("span.standings", null, status(standing), is_stale && status("stale")),
      runLink(run, title),
      time(at),
    ),
  );
  const tokens = repo.tokens > 0 && h("span.muted", null, `${compact(repo.tokens)} tokens`);
  return h(
    "article.panel.card",
    { "data-key": repo.key },
    h("header", null, h("h3", null, repoLink(repo)), tokens),
    tally(repo),
    h("ul.workers", null, repo.workers.map(worker)),
    h("ul.recent", { "aria-label": "Recent activity" }, recent),
  );
}

/** @param {Card} repo */
export function tally({ counts: { done, running, blocked, pending }, passed }) {
  // A task may also be done because a person has ticked it off, or has merged it unreviewed.
  const unverified = done > passed ? { done: done - passed } : {};
  const counts = Object.entries({ passed, ...unverified, running, blocked, pending });
  const total = done + running + blocked + pending;
  const segments = [];
  let before = 0;
  for (const [name, number] of counts.filter(([, number]) => number > 0)) {
    const [x, width] = [`${(before / total) * 100}%`, `${(number / total) * 100}%`];
    segments.push(svg(`rect.${tone(name)}`, { x, y: -4, width, height: 16 }));
    before += number;
  }
  // What needs a review counts as blocked too, but that word is an ending of its own.
  const label = (/** @type {string} */ name) => (name === "blocked" ? "for you" : name);
  const legend = counts.map(([name, number]) =>
    h(number ? "li" : "li.none", null, status(name, String(number)), " ", label(name)),
  );
  const bar = svg("svg.stack", { "aria-hidden": true }, segments);
  return h("div.tally", null, bar, h("ul", null, legend));
}

/** @param {Worker} worker */
export function worker({ role, standing, is_at_work, label, title, news, run, meters }) {
  const who = is_at_work ? h("b", null, doing(role)) : status(standing);
  return h(
    "li.worker",
    { "data-standing": standing },
    avatar(role),
    h(
      "div",
      null,
      h("p.title", null, runLink(run, title)),
      h("p.meta", null, who, h("span", null, label), news && h("span", null, prose(news))),
      h("p.meters", null, telling(meters).map(usage)),
    ),
  );
}

/**
 * The passes, and whichever budget is nearest its end.
 * @param {Meter[]} meters
 */
function telling(meters) {
  const share = (/** @type {Meter} */ { used, limit }) => (used ?? 0) / (limit ?? 1);
  const budgets = meters.slice(1).sort((a, b) => share(b) - share(a));
  return [...meters.slice(0, 1), ...budgets.slice(0, 1)];
}

function welcome() {
  const ways = [
    ["In Claude Code", "After `loophook install`, type:", "/me:loop:feature WHAT TO BUILD"],
    ["Unattended", "loophook launches the agent.", "loophook run --check 'make test'"],
    ["Overnight", "Have plans written and carried out.", "/me:run-plan"],
    [
      "With a plan at hand",
      "A task table in `docs/loop-plan.md`.",
      "loophook plan discover && loophook up",
    ],
  ];
  const cards = ways.map(([title, text = "", command]) =>
    h(
      "li.panel",
      null,
      h("h2", null, title),
      h("p.muted", null, prose(text)),
      h("pre", null, command),
    ),
  );
  return h(
    "div.welcome",
    null,
    h("img", { src: "/icon.svg", alt: "", width: 48, height: 48 }),
    h("h1", null, "No loops yet"),
    h("p.muted", null, "Start one, and it shows up here at once."),
    h("ul", null, cards),
  );
}
