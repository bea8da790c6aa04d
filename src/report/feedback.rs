//! What the agent and the user are told after a pass.

use super::{items, log, trials};
use crate::model::definition::Definition;
use crate::model::evidence::Outcome;
use crate::model::journal::{Driver, Reviewer};
use crate::model::pass::Pass;
use crate::model::progress;
use crate::store::guardrails;
use crate::store::runs::Run;
use crate::syntax::text::{self, clip};

const MAX_CHARS: usize = 4000;

const WAY_OUT: &str =
    "If you are stuck or need a person, run `loophook block \"REASON\"` and stop.";

/// The news first, then the first real error in whatever room is left.
pub fn render(run: &Run, definition: &Definition) -> String {
    let history = run.record.history();
    let [.., before, pass] = history.as_slice() else { return WAY_OUT.into() };
    let mut news = vec![format!(
        "Iteration {}/{}: {}.",
        pass.number,
        definition.max_iterations,
        headline(pass)
    )];
    news.extend(items::news(&run.record));
    news.extend(
        log::movement(&pass.since(before), 6).iter().map(|line| clip(line, 300).into_owned()),
    );
    for finding in pass.findings.iter().filter(|finding| finding.review.is_none()).take(5) {
        let label = if finding.blocking { "Undo" } else { "Warning" };
        news.push(clip(&format!("{label}: {finding}. {}", finding.remedy), 420).into_owned());
    }
    // What the list objects to has been said with its news.
    let is_about_items = pass.items.as_ref().is_some_and(|items| items.objection().is_some());
    let gap = pass.unshown.filter(|_| pass.blocking_findings().next().is_none());
    news.extend(gap.map(|gap| trials::next_step(gap, run.record.must_show())));
    news.extend(
        pass.objection
            .as_deref()
            .filter(|_| !is_about_items && pass.unshown.is_none())
            .map(|objection| clip(&sentence(objection), 1500).into_owned()),
    );
    news.extend(advice(run, definition, &history).into_iter().flatten());

    let said: usize = news
        .iter()
        .chain(&excerpt(run, pass, MAX_CHARS))
        .map(|part| part.chars().count() + 1)
        .sum();
    // The goal and the way out take up to 300.
    let mut closing = Vec::from_iter(signs(run, MAX_CHARS.saturating_sub(said + 300).max(700)));
    closing.extend([
        format!("Goal: {}", clip(&text::one_line(&definition.goal), 200)),
        WAY_OUT.to_owned(),
    ]);
    let closing = closing.join("\n");
    // The log's path must survive however much news there is.
    let room = MAX_CHARS - closing.chars().count() - 2;
    let reserve = excerpt(run, pass, 0).map_or(0, |logs| logs.chars().count());
    let news = clip(&news.join("\n"), room.saturating_sub(reserve)).into_owned();
    let excerpt = excerpt(run, pass, room.saturating_sub(news.chars().count()));
    let whole =
        [Some(news), excerpt, Some(closing)].into_iter().flatten().collect::<Vec<_>>().join("\n");
    clip(&whole, MAX_CHARS).into_owned()
}

pub fn headline(pass: &Pass) -> String {
    let showed = pass.showed();
    match pass.outcome {
        Outcome::Fail => showed,
        Outcome::Unproven => format!("unproven, {showed}"),
        Outcome::Broken => format!("broken, {showed}"),
        Outcome::Pass if pass.blocking_findings().next().is_some() => {
            "green, but the check was weakened".into()
        }
        Outcome::Pass => match pass.unshown {
            Some(gap) => format!("{showed}, but {}", trials::missing(gap)),
            None => format!("{showed}, but the work is not done"),
        },
    }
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
    let wants_checker = definition.checker
        && pass.outcome == Outcome::Pass
        && pass.objection.is_some()
        && pass.unshown.is_none();
    vec![
        say(
            pass.blocking_findings().any(trials::can_be_declared),
            "If the request needs that change, keep it and run `loophook declare \"REASON\"`: a person will look at it.",
        ),
        say(
            pass.blocking_findings().next().is_some(),
            "If it stands as it is at the next pass, the run ends `tampered`.",
        ),
        say(
            progress::unshown(history) > 0,
            "If you stop again with nothing edited, the run ends `unproven`.",
        ),
        say(
            pass.outcome == Outcome::Unproven,
            "Nothing was verified. If that happens again, the run ends `unproven`.",
        ),
        say(
            pass.outcome == Outcome::Broken,
            "The environment failed. If that happens again, the run ends `broken`.",
        ),
        say(
            in_session && wants_checker,
            "When the work is ready, run the `loop-checker` agent and edit nothing after it.",
        ),
        say(is_red && pass.is_idle(), "No file changed in this pass."),
        say(
            is_red && progress::repeated(history) > 0,
            "This is the same failure as last time. Before you try something else, record a sign: \
             `loophook sign add --failed \"WHAT YOU TRIED\" --avoid \"WHAT NOT TO REPEAT\"`.",
        ),
        say(
            progress::returns(history, definition.oscillation_window) > 0,
            "You are back at a state that you had left. If it comes back again, the run ends `oscillating`.",
        ),
        progress::flaky_against(history).map(|other| {
            format!(
                "The check may be flaky: pass {} had the same files and another result.",
                other.number
            )
        }),
        say(pass.number + 1 == definition.max_iterations, "The next pass is the last."),
        (in_session && run.record.is_monitor_due(definition))
            .then(|| instruction(Reviewer::Monitor).into()),
    ]
}

fn instruction(reviewer: Reviewer) -> &'static str {
    match reviewer {
        Reviewer::Checker => {
            "The check is green, and the checker must approve this tree. Run the `loop-checker` agent now, edit nothing, then end your turn."
        }
        Reviewer::Monitor => {
            "A drift review is due. Run the `loop-monitor` agent before you go on; loophook hands it the journal."
        }
    }
}

pub fn ask_for_review(run: &Run, reviewer: Reviewer) -> String {
    let (next, max) = (run.record.iteration() + 1, run.record.arming.max_iterations);
    format!("Iteration {next}/{max} is not judged yet. {}\n{WAY_OUT}", instruction(reviewer))
}

/// The part of each red check's output that matters, within `room`, and the paths of the logs.
pub fn excerpt(run: &Run, pass: &Pass, room: usize) -> Option<String> {
    let red =
        pass.checks.iter().filter(|check| !check.hidden && check.reading.outcome != Outcome::Pass);
    let red: Vec<_> = red.take(3).collect();
    let parts = red.iter().map(|check| {
        let log = format!("Full log: {}", run.folder.join(&check.log).display());
        let title = if pass.checks.len() > 1 {
            format!("From {}:\n", clip(&check.name, 60))
        } else {
            String::new()
        };
        let room =
            (room / red.len()).saturating_sub(log.chars().count() + title.chars().count() + 4);
        match clip(check.reading.excerpt.trim_end(), room).as_ref() {
            "" => log,
            excerpt => format!("\n{title}{excerpt}\n\n{log}"),
        }
    });
    Some(parts.collect::<Vec<_>>().join("\n")).filter(|text| !text.is_empty())
}

/// The newest signs that fit in `room`.
pub fn signs(run: &Run, room: usize) -> Option<String> {
    let signs = match guardrails::read(&run.record.arming.guardrails) {
        Ok(signs) => signs,
        Err(error) => {
            return Some(clip(&format!("The signs cannot be read: {error:#}"), room).into_owned());
        }
    };
    let mut left = room.saturating_sub(80);
    let lines =
        signs.iter().rev().map(|sign| format!("- {}", clip(&sign.text, 520))).take_while(|line| {
            left = left.saturating_sub(line.chars().count() + 1);
            left > 0
        });
    let mut lines: Vec<_> = lines.collect();
    if lines.len() < signs.len() {
        lines.push(format!("({} older: `loophook sign list`)", signs.len() - lines.len()));
    }
    lines.push("Signs from earlier attempts:".into());
    lines.reverse();
    (!signs.is_empty()).then(|| lines.join("\n"))
}
