//! What the agent and the user are told after a pass.

use super::finding::remedy;
use super::{aim, items, log, output, signs, trials};
use crate::model::definition::Definition;
use crate::model::evidence::Outcome;
use crate::model::finding::{Detail, Finding};
use crate::model::journal::{Doubt, Driver, Reviewer};
use crate::model::obligation::{Objection, Owed};
use crate::model::pass::Pass;
use crate::model::progress;
use crate::model::test_id::TestId;
use crate::model::trials::{Charge, Harm};
use crate::store::runs::Run;
use crate::syntax::text::{self, clip};

/// For all but the findings, the check's output and the signs.
const MAX_NEWS: usize = 1500;

/// A rejection lists every requirement that is missing.
const MAX_REJECTION: usize = 5000;

/// For what a finding says was done. Its remedy is never cut, since it ends with a path.
const MAX_FINDING: usize = 300;

const DECLARE: &str = "If the request needs that change, keep it and run `loophook declare \"REASON\"`: a person will look at it.";

const WAY_OUT: &str =
    "If you are stuck or need a person, run `loophook block \"REASON\"` and stop.";

/// What has changed since the last pass, the first real error, and the next step. The goal and the
/// rules are in the brief.
pub fn render(run: &Run, definition: &Definition) -> String {
    let history = run.record.history();
    let [.., before, pass] = history.as_slice() else { return WAY_OUT.into() };
    let max = definition.max_iterations;
    let mut news = vec![format!("Iteration {}/{max}: {}.", pass.number, headline(pass))];
    news.extend(aim::fate(pass));
    news.extend(items::news(&run.record));
    news.extend(
        log::movement(&pass.since(before), 6).iter().map(|line| clip(line, 300).into_owned()),
    );
    let mut parts = vec![clip(&news.join("\n"), MAX_NEWS).into_owned()];
    parts.extend(findings(pass));
    // The headline or the list's news has said any other objection.
    if let Some(objection) = pass.objection()
        && is_the_checkers(objection)
        && pass.attempt.is_none()
    {
        parts.push(clip(sentence(&objection.to_string()).trim_end(), MAX_REJECTION).into_owned());
    }
    let is_repeated = pass.outcome == Outcome::Fail && progress::repeated(&history) > 0;
    let is_old = pass.is_reused || is_repeated && before.number > 0;
    parts.extend(if is_old { output::logs(run, pass) } else { output::errors(run, pass) });
    parts.extend(signs::newest(run, if is_repeated { 0 } else { before.signs }, 700));
    parts.extend(advice(run, definition, &history).into_iter().flatten());
    parts.join("\n")
}

fn findings(pass: &Pass) -> Vec<String> {
    let is_deliberate = pins_new_behaviour(pass);
    let mut lines = Vec::from_iter(is_deliberate.then(|| DECLARE.to_owned()));
    for finding in pass.findings.iter().filter(|finding| finding.review.is_none()).take(5) {
        let (what, remedy) = (finding.to_string(), remedy(finding));
        let what = clip(&what, MAX_FINDING);
        lines.push(match (finding.is_blocking(), pass.is_discarded()) {
            (true, true) => format!("Not allowed: {what}."),
            (true, false) if is_deliberate => format!("Otherwise undo: {what}. {remedy}"),
            (true, false) => format!("Undo: {what}. {remedy}"),
            (false, _) => format!("Warning: {what}. {remedy}"),
        });
    }
    lines
}

/// Whether all that stands against the pass is old tests whose new forms fail on the old code. That
/// is what a deliberate change of behaviour looks like.
fn pins_new_behaviour(pass: &Pass) -> bool {
    let Some(trials) = &pass.trials else { return false };
    let charges = trials.charges();
    let is_pinned = |charge: &Charge| {
        let mut rewritten = charge.edits.iter().filter(|edit| edit.after.is_some());
        rewritten.any(|edit| {
            trials.shown.iter().any(|test| *test == charge.name || edit.is_of(&TestId::of(test)))
        })
    };
    let is_rewrite = |finding: &Finding| match &finding.detail {
        Detail::Tried { harm: Harm::Overruled, names, .. } => {
            charges.iter().filter(|charge| names.contains(&charge.name)).all(is_pinned)
        }
        _ => false,
    };
    pass.is_weakened() && !pass.is_discarded() && pass.findings_to_undo().all(is_rewrite)
}

pub fn headline(pass: &Pass) -> String {
    let showed = pass.showed();
    match pass.outcome {
        Outcome::Fail => showed,
        Outcome::Unproven => format!("unproven, {showed}"),
        Outcome::Broken => format!("broken, {showed}"),
        Outcome::Pass if pins_new_behaviour(pass) => {
            "green, but old tests now expect new behaviour".into()
        }
        Outcome::Pass if pass.is_weakened() => "green, but the check was weakened".into(),
        Outcome::Pass => match pass.objection() {
            Some(why) if pass.unshown().is_some() || pass.attempt.is_some() || is_unrun(why) => {
                format!("{showed}, but {}", text::gist(&why.to_string(), 600))
            }
            Some(_) => format!("{showed}, but the work is not done"),
            None => showed,
        },
    }
}

fn is_unrun(objection: &Objection) -> bool {
    matches!(objection, Objection::Unrun(_))
}

fn is_the_checkers(objection: &Objection) -> bool {
    matches!(objection, Objection::NotReviewed | Objection::Rejected { .. })
}

fn sentence(clause: &str) -> String {
    let mut chars = clause.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}

fn advice(run: &Run, definition: &Definition, history: &[&Pass]) -> Vec<Option<String>> {
    let Some(pass) = history.last() else { return Vec::new() };
    let say = |holds: bool, text: &str| holds.then(|| text.to_owned());
    let in_session = run.record.arming.driver == Driver::Host;
    let is_red = pass.outcome == Outcome::Fail;
    let wants_checker = pass.objection().is_some_and(is_the_checkers);
    let is_rejected = matches!(pass.objection(), Some(Objection::Rejected { .. }));
    let gap = if pass.is_weakened() { None } else { pass.unshown() };
    let is_repeated = is_red && progress::repeated(history) > 0;
    let has_statics = pass.checks.iter().any(|check| check.is_static);
    let is_last = pass.number + 1 == definition.max_iterations;
    let is_stuck = is_repeated || matches!(pass.outcome, Outcome::Broken | Outcome::Unproven);
    vec![
        gap.map(|gap| trials::next_step(gap, run.record.owes(&Owed::Test))),
        say(
            pass.findings_to_undo().any(|finding| finding.can_be_declared(has_statics))
                && !pins_new_behaviour(pass),
            DECLARE,
        ),
        say(
            pass.objection().is_some_and(is_unrun),
            "Add a test that runs each, or remove code that nothing needs. If a test runs it already, or \
             none can, leave it and stop again: it is then named to the person.",
        ),
        say(pass.is_weakened(), "If it stands as it is at the next pass, the run ends `tampered`."),
        say(
            progress::unshown(history) > 0,
            "If you stop again with nothing edited, the run ends `unproven`.",
        ),
        say(
            pass.outcome == Outcome::Unproven && pass.attempt.is_none(),
            "Nothing was verified. If that happens again, the run ends `unproven`.",
        ),
        say(
            pass.outcome == Outcome::Broken,
            "The environment failed. If that happens again, the run ends `broken`.",
        ),
        say(
            in_session && wants_checker && !is_rejected,
            "When the work is ready, run the `loop-checker` agent and edit nothing after it.",
        ),
        say(
            in_session && is_rejected,
            "Mend that and end your turn, and loophook asks for a new review. If nothing needs mending, run the \
             `loop-checker` agent again.",
        ),
        say(
            pass.is_reused,
            "No file changed in this pass, so the last result stands and the check was not run again.",
        ),
        say(is_red && pass.is_idle() && !pass.is_reused, "No file changed in this pass."),
        say(
            is_repeated && !pass.is_idle(),
            "This is the same failure as last time. Before you try something else, record a sign: \
             `loophook sign add --failed \"WHAT YOU TRIED\" --avoid \"WHAT NOT TO REPEAT\"`.",
        ),
        say(
            pass.attempt.is_none() && progress::returns(history, definition.oscillation_window) > 0,
            "You are back at a state that you had left. If it comes back again, the run ends `oscillating`.",
        ),
        progress::flaky_against(history).map(|other| {
            format!(
                "The check may be flaky: pass {} had the same files and another result.",
                other.number
            )
        }),
        say(pass.attempt.is_some(), "Try another idea, then end the pass."),
        say(
            is_red && pass.attempt.is_none() && pass.items.is_none(),
            "Fix all that you can see, trying single tests yourself, then end the pass.",
        ),
        say(is_last, "The next pass is the last."),
        say(is_stuck || is_last || pass.is_weakened(), WAY_OUT),
        (in_session && run.record.is_monitor_due(definition))
            .then(|| instruction(Reviewer::Monitor).into()),
    ]
}

fn instruction(reviewer: Reviewer) -> &'static str {
    match reviewer {
        Reviewer::Checker => {
            "The check is green, and the checker must approve this tree. Run the `loop-checker` agent now, with any short prompt; loophook briefs it. Edit nothing, and whatever it answers, end your turn with your report. The user then sees the verdict, and you hear again only if more is needed."
        }
        Reviewer::Monitor => {
            "A drift review is due. Run the `loop-monitor` agent before you go on; loophook hands it the journal."
        }
    }
}

pub fn ask_for_review(run: &Run, reviewer: Reviewer) -> String {
    let (next, max) = (run.record.iteration() + 1, run.record.arming.max_iterations);
    let void = match run.record.checker_review() {
        Some(review)
            if reviewer == Reviewer::Checker && review.doubt == Some(Doubt::Unverified) =>
        {
            format!("The checker is asked once more. {} ", review.text)
        }
        _ => String::new(),
    };
    format!("Iteration {next}/{max} waits for a review. {void}{}", instruction(reviewer))
}
