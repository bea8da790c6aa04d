//! The pull request for `loophook/plan`, where `plan config --pr` asks for one.

use anyhow::{Result, ensure};

use super::branch::{self, PLAN_BRANCH};
use super::state::{self, Plan, Published, Task, Verified};
use super::trees;
use crate::deliver::pull_request::Outlet;
use crate::report::pull_request::{self, PullRequest};
use crate::report::summary;
use crate::store::settings::Settings;
use crate::syntax::text::{self, bullets, markdown};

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
        outcome.iter().for_each(|outcome| say(&format!("{}: {outcome}", plan.name)));
        if outcome != plan.pull_request {
            let store = |plan: &mut Plan| Ok(std::mem::replace(&mut plan.pull_request, outcome));
            let _ = Plan::update(&plan.name, store).map_err(|error| say(&format!("{error:#}")));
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
    let line = |task: &&Task| markdown(&format!("{}: {} ({})", task.id, task.text, standing(task)));
    let lists = [("Needs a review", &doubtful), ("Not finished", &open), ("Passed", &passed)];
    let lists = lists.map(|(title, tasks)| (title, bullets(tasks.iter().map(line))));
    let (tokens, dollars) = (done.iter().chain(&open))
        .fold((0, 0.0), |(tokens, dollars), task| (tokens + task.tokens, dollars + task.cost));
    let body = format!("**Cost:** {}\n", pull_request::cost(tokens, dollars))
        + &summary::titled(&lists)
        + &doubtful.iter().chain(&passed).map(|task| section(task)).collect::<String>();
    let [title, body] = [title, body].map(|text| pull_request::without_paths(&text, &[&plan.root]));
    let is_draft = !doubtful.is_empty() || !open.is_empty() || plan.owes_recheck;
    Ok(Some(PullRequest::new(&title, &body, is_draft)))
}

/// Without a blocked task's question, which may quote any command's output.
fn standing(task: &Task) -> &'static str {
    task.verified().map_or(task.status.as_str(), Verified::as_str)
}

fn section(task: &Task) -> String {
    let run = task.last_run();
    let evidence = run.as_ref().map(pull_request::evidence).unwrap_or_default();
    let shown = Some(&task.account.shown).filter(|tests| !tests.is_empty());
    let facts = [
        ("Acceptance", Some(task.acceptance.clone())),
        ("Verdict", Some(standing(task).into())),
        ("Shown by", shown.map(|tests| text::some_of(tests, 20))),
        ("Change", task.account.diffstat.map(summary::diffstat)),
        ("Cost", Some(pull_request::cost(task.tokens, task.cost))),
    ];
    let concerns =
        task.account.concerns.iter().map(|concern| ("To look at", Some(concern.clone())));
    let line = |(name, fact): (_, Option<String>)| Some(format!("{name}: {}", markdown(&fact?)));
    let lines = bullets(facts.into_iter().chain(concerns).filter_map(line));
    format!("\n## {}\n\n{lines}{evidence}", markdown(&format!("{}: {}", task.id, task.text)))
}
