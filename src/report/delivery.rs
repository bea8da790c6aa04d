//! Where the work of a `run --worktree` is to be found.

use super::markdown;
use crate::model::journal::State;
use crate::store::delivery::Delivery;
use crate::store::runs::Run;
use crate::syntax::text::fenced;

fn of(run: &Run) -> Option<Delivery> {
    Delivery::of(run).ok()?
}

/// The flag that such a run was started with, after a space.
pub fn flag(run: &Run) -> &'static str {
    of(run).map_or("", |delivery| if delivery.wants_pr { " --pr" } else { " --worktree" })
}

/// The lines that follow the ending on the terminal.
pub fn lines(run: &Run) -> String {
    let Some(delivery) = of(run) else { return String::new() };
    let branch = delivery.offered().unwrap_or("none, since nothing was changed");
    let pull_request = delivery.pull_request.as_ref().map(|url| format!("\npull request: {url}"));
    format!("\nbranch: {branch}{}", pull_request.unwrap_or_default())
}

pub fn section(run: &Run) -> String {
    let Some(delivery) = of(run) else { return String::new() };
    let (Delivery { branch, worktree, .. }, state) = (&delivery, run.record.state);
    let folder = markdown::text(&worktree.display().to_string());
    let mut parts = vec![match delivery.committed {
        None => format!("The work is in {folder}, and goes to the branch {branch} at the end."),
        Some(_) if !delivery.has_work => "Nothing was changed, so nothing was committed.".into(),
        Some(State::Passed) => format!(
            "The work is on the branch {branch}. To take it:\n\n{}",
            fenced(&format!("git merge {branch}"))
        ),
        Some(_) => format!(
            "The work is on the branch {branch}, though it has not passed. Its worktree, in which \
             `approve` and `restore` act, stays until the loop's next run: {folder}"
        ),
    }];
    parts.extend(delivery.pull_request.iter().map(|url| format!("Pull request: <{url}>")));
    if !state.is_live() && delivery.is_owed(state) {
        let retry = fenced(&format!("loophook run --continue {}", run.id()));
        parts.push(format!(
            "It has not been committed or pushed in full. To finish that:\n\n{retry}"
        ));
    }
    parts.join("\n\n")
}
