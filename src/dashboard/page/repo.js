// One repository: all of its tasks, and its runs.

/** @import { Glance, RepoPage, Task } from "./api.js" */

import { removePlan } from "./actions.js";
import { h } from "./dom.js";
import { compact, count } from "./format.js";
import { need, tally, worker } from "./overview.js";
import { avatar, button, crumbs, prose, runLink, section, status, time } from "./parts.js";

/** @param {RepoPage} repo */
export function repoPage(repo) {
  const { plan, needs, workers } = repo;
  const facts = [
    repo.root,
    plan && (plan.branch ? `branch ${plan.branch}` : "works in place"),
    plan && `verifies ${plan.verify_mode}`,
    repo.tokens > 0 && `${compact(repo.tokens)} tokens`,
  ];
  const meta = facts.filter(Boolean).map((fact) => h("span", null, fact));
  const older = `And ${count(repo.older_runs, "older run")}; see \`loophook status\`.`;
  const runs = [...repo.runs.map(runRow), repo.older_runs > 0 && h("li.muted", null, prose(older))];
  const sections = [
    needs.length > 0 && section("Needs you", h("ul.panel.needs", null, needs.map(need))),
    workers.length > 0 && section("At work", h("ul.panel.workers", null, workers.map(worker))),
    plan && section("Tasks", tasks(plan)),
    repo.runs.length > 0 && section("Runs", h("ul.panel.rows", null, runs)),
  ];
  return h(
    "div.page",
    null,
    h(
      "header.heading",
      null,
      crumbs(repo.name),
      h("div", null, h("h1", null, repo.name), h("p.meta", null, meta)),
      plan && button("Remove plan", () => removePlan(repo.name, repo.dependants)),
    ),
    tally(repo),
    sections.map((content) => h("div.slot", null, content)),
  );
}

/** @param {NonNullable<RepoPage["plan"]>} plan */
function tasks({ tasks, closed }) {
  const none = "No tasks yet. Write a table in `docs/loop-plan.md`, then `loophook plan ingest`.";
  return h(
    "ul.panel.rows",
    null,
    tasks.map(taskRow),
    tasks.length === 0 && h("li.muted", null, prose(none)),
    closed && h("li.muted", null, `No next phase: ${closed}`),
  );
}

/** @param {Task} task */
function taskRow(task) {
  const meta = h(
    "p.meta",
    null,
    h("b", null, task.id),
    task.ground && h("span", null, task.ground),
    task.acceptance && h("span", null, prose(task.acceptance)),
    task.status === "pending" &&
      task.waits_for.length > 0 &&
      h("span", null, `after ${task.waits_for.join(", ")}`),
  );
  return h(
    "li.row",
    null,
    status(task.interrupted ? "dead" : task.standing),
    h("div", null, h("p.title", null, runLink(task.run, task.text)), meta),
    h("span.aside", null, avatar(task.role), task.role),
  );
}

/** @param {Glance} run */
function runRow(run) {
  const meta = [count(run.iteration, "pass", "passes"), prose(run.news)];
  return h(
    "li.row",
    null,
    h("span.standings", null, status(run.standing), run.is_stale && status("stale")),
    h(
      "div",
      null,
      h("p.title", null, runLink(run.id, run.title)),
      h(
        "p.meta",
        null,
        h("b", null, run.loop),
        meta.map((fact) => h("span", null, fact)),
      ),
    ),
    h("span.aside", null, time(run.updated)),
  );
}
