//! The pull request for `loophook/plan`, where `plan config --pr` asks for one.

use anyhow::{Result, ensure};

use super::branch::{self, PLAN_BRANCH};
use super::state::{self, Plan, Published, Task, Verified};
use super::trees;
use crate::deliver::pull_request::{Outlet, of_branch};
use crate::report::markdown::{self, Section};
use crate::report::pull_request::{self, MARGIN, MAX_BODY, PullRequest};
use crate::report::view::View;
use crate::report::{files, sections};
use crate::store::settings::Settings;
use crate::syntax::text::{self, bullets};

/// In bytes: the most that the lists of tasks take, and the least that is worth giving to a task's
/// own section. The tasks for which that leaves no room are only listed.
const MAX_LISTS: usize = 20_000;
const MIN_SECTION: usize = 1_500;

/// Before any agent is launched. Gives a warning, if there is one.
pub fn rehearse(plan: &Plan, settings: &Settings) -> Result<Option<String>> {
    if !settings.opens_pr() {
        return Ok(None);
    }
    ensure!(!settings.works_in_place(), "work in place has no branch for --pr; turn one off");
    let _lock = trees::lock(&plan.name)?;
    Outlet::of(&plan.root, PLAN_BRANCH)?.rehearse()
}

/// Opens or updates the pull request of each repository that asks for one and has work to show.
pub fn all(say: &dyn Fn(&str)) {
    // Whoever read the plans has reported one that cannot be read.
    let plans =
        Plan::files().into_iter().flatten().filter_map(|file| state::read::<Plan>(&file).ok()?);
    for plan in plans.filter(|plan| plan.is_trusted()) {
        let outcome = publish(&plan).transpose().map(|result| match result {
            Ok(url) => Published::Url(url),
            Err(error) => Published::Error(format!("{error:#}")),
        });
        if let Some(outcome) = &outcome {
            say(&format!("{}: {outcome}", plan.name));
        }
        if outcome != plan.pull_request
            && let Err(error) = Plan::change(&plan.name, |plan| plan.pull_request = outcome)
        {
            say(&format!("{error:#}"));
        }
    }
}

fn publish(plan: &Plan) -> Result<Option<String>> {
    if !Settings::of(plan)?.opens_pr() {
        return Ok(None);
    }
    let publish = |text| Outlet::of(&plan.root, PLAN_BRANCH)?.publish(&text);
    pull_request(plan)?.map(publish).transpose()
}

/// `None` if the branch has no task that HEAD lacks.
pub fn pull_request(plan: &Plan) -> Result<Option<PullRequest>> {
    let merged: Vec<_> =
        branch::unmerged(&plan.root).into_iter().flat_map(|commit| commit.digest).collect();
    let is_on_branch = |task: &&Task| merged.contains(&task.merged_as());
    let done: Vec<_> = plan.tasks.iter().filter(is_on_branch).collect();
    let open: Vec<_> = plan.tasks.iter().filter(|task| !task.is_done()).collect();
    let title = match done[..] {
        [] => return Ok(None),
        [only] => format!("{}: {}", only.id, only.text),
        _ => {
            let ids: Vec<_> = done.iter().map(|task| &task.id).collect();
            format!("Finish the plan's tasks {}", text::some_of(&ids, 5))
        }
    };
    let has_passed = |task: &&Task| task.verified().is_some() && !task.awaits_review();
    let (passed, doubtful): (Vec<&Task>, Vec<&Task>) = done.iter().copied().partition(has_passed);
    let line = |task: &&Task| {
        markdown::text(&format!(
            "{}: {} ({})",
            task.id,
            text::clip(&task.text, 300),
            standing(task)
        ))
    };
    let lists = [("Needs a review", &doubtful), ("Not finished", &open), ("Passed", &passed)];
    let lists = lists.map(|(title, tasks)| Section::new(title, bullets(tasks.iter().map(line))));
    let (tokens, dollars) = (done.iter().chain(&open))
        .fold((0, 0.0), |(tokens, dollars), task| (tokens + task.tokens, dollars + task.cost));
    let cost = markdown::labelled("Cost", &pull_request::cost(tokens, dollars));
    let mut body = markdown::document(&lists, 2, MAX_LISTS);
    let room = MAX_BODY - MARGIN - body.len() - cost.len();
    let detailed: Vec<_> = doubtful.iter().chain(&passed).take(room / MIN_SECTION).collect();
    body.extend(detailed.iter().map(|task| section(task, room / detailed.len())));
    body += cost.trim_end();
    let [title, body] = [title, body].map(|text| pull_request::without_paths(&text, &[&plan.root]));
    let is_draft = !doubtful.is_empty() || !open.is_empty() || plan.owes_recheck;
    of_branch(&plan.root, PLAN_BRANCH, &title, &body, is_draft).map(Some)
}

/// Without a blocked task's question, which may quote any command's output.
fn standing(task: &Task) -> String {
    task.verified().map_or(task.status.to_string(), Verified::ending_with_ground)
}

/// The review of the task's run in at most `room` bytes, or what the plan remembers of it if the
/// run is on another machine.
fn section(task: &Task, room: usize) -> String {
    let account = &task.account;
    let run = task.last_run();
    let acceptance = Some(text::clip(&task.acceptance, 1000).into_owned());
    let mut facts = vec![("Acceptance", acceptance)];
    let mut sections = Vec::new();
    if let Some(run) = &run {
        // The merge, or a person, may have had the last word on the work.
        let mut review = pull_request::public_review(&View::of(run), &account.left_out);
        review.verdict = standing(task);
        review.request = None;
        review.needs = if task.awaits_review() { account.concerns.clone() } else { Vec::new() };
        sections = sections::of_review(&review, run);
    } else {
        facts.push(("Verdict", Some(standing(task))));
        facts.extend(account.concerns.iter().map(|concern| ("Needs you", Some(concern.clone()))));
        facts.push(("The agent said", account.said.clone()));
        facts.extend(task.decisions.iter().map(|decision| ("Decided", Some(decision.clone()))));
        facts.push(("Shown by", Some(text::some_of(&account.shown, 20))));
        facts.push(("Change", account.diffstat.map(files::size)));
    }
    facts.push(("Cost", Some(pull_request::cost(task.tokens, task.cost))));
    let mut lines = Vec::new();
    for (name, fact) in facts {
        if let Some(fact) = fact.filter(|fact| !fact.is_empty()) {
            lines.push(format!("{name}: {}", markdown::text(&fact)));
        }
    }
    let title = markdown::text(&text::clip(&format!("{}: {}", task.id, task.text), 300));
    sections.insert(0, Section::new("", format!("## {title}\n\n{}", bullets(lines))));
    let section = markdown::document(&sections, 3, room);
    let root = run.iter().map(|run| run.record.arming.root.as_path());
    pull_request::without_paths(&section, &Vec::from_iter(root))
}
