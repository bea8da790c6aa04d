//! The lines that a user sees go by.

use super::{brief, feedback, warning};
use crate::model::journal::{Reviewer, State};
use crate::model::progress;
use crate::model::skill::Loop;
use crate::store::runs::Run;
use crate::syntax::text::{self, clip};

const OFF_SWITCH: &str = "to stop: loophook disarm";

/// For the agent, whose edits would become part of the base.
pub const STILL_ARMING: &str = "loophook: the loop is armed, and its baseline check is still running. \
    Change nothing yet. Run `loophook resume`, which waits for it and prints the brief.";

/// For the user at arming. `found_in` says where a detected command came from.
pub fn armed(run: &Run, looped: &Loop, found_in: Option<&str>) -> String {
    let definition = &looped.definition;
    let check = match definition.contract().as_slice() {
        [only] if !only.hidden => format!("`{}`", text::gist(&only.command, 120)),
        all => text::count(all.len(), "check"),
    };
    let found_in = found_in.map(|file| format!(" (found in {file})")).unwrap_or_default();
    let mut lines = vec![format!(
        "loophook {}: armed on {check}{found_in}; limits: {}",
        looped.name,
        brief::limits(definition)
    )];
    lines.extend(
        run.record.baseline().map(|pass| format!("baseline: {} · {}", pass.showed(), OFF_SWITCH)),
    );
    lines.extend(run.record.warnings().map(|warning| format!("warning: {warning}")));
    lines.join("\n")
}

/// After a pass, with the warnings that came after the first `warned`.
pub fn pass(run: &Run, warned: usize) -> String {
    let news = run.record.warnings().skip(warned).map(|text| format!("\nwarning: {text}"));
    let headline = run.record.last_pass().map(feedback::headline).unwrap_or_default();
    line(run, &headline) + &news.collect::<String>()
}

pub fn waiting(run: &Run, reviewer: Reviewer) -> String {
    line(run, &format!("waiting for the {reviewer}"))
}

/// One line for the user, with the off switch.
pub fn line(run: &Run, news: &str) -> String {
    let arming = &run.record.arming;
    format!(
        "loophook {} {}/{}: {} · {OFF_SWITCH}",
        arming.name,
        run.record.iteration(),
        arming.max_iterations,
        clip(news, 160)
    )
}

pub fn ending(run: &Run) -> String {
    let (record, name) = (&run.record, &run.record.arming.name);
    let passes = text::count(record.iteration(), "pass");
    let state = if record.state == State::Passed {
        "passed".into()
    } else {
        format!("ended {}", record.state)
    };
    let reason = text::gist(&record.reason, 300);
    let flaky = if progress::flaky_against(&record.history()).is_some() {
        Some("flaky: the same files gave another result".to_owned())
    } else {
        warning::retried(record)
    };
    let flaky = flaky.map(|flaky| format!(" ({})", clip(&flaky, 200))).unwrap_or_default();
    format!(
        "loophook {name} {state} after {passes}: {reason}{flaky}\nsummary: {}",
        run.summary().display()
    )
}
