//! The checker and the monitor: what they are asked, and what their answers do.
//!
//! An answer reaches us from the reviewer's own session, never through the maker's word.

use std::fmt::Write;

use anyhow::Result;

use super::{lifecycle, trees};
use crate::model::definition::Definition;
use crate::model::journal::{Event, Record, Review, Reviewer, State};
use crate::model::pass::Pass;
use crate::report::brief;
use crate::store::runs::Run;
use crate::syntax::text;

/// Notes the tree that a reviewer starts on, and gives what it is to be told.
pub fn begin(run: &mut Run, reviewer: Reviewer) -> Result<String> {
    let tree = trees::now(run)?;
    run.append(Event::ReviewStarted { reviewer, tree })?;
    request(run, reviewer)
}

/// Records a reviewer's reply, and gives the line for the user. The monitor's may end the run.
pub fn conclude(run: &mut Run, reviewer: Reviewer, reply: &str) -> Result<String> {
    let tree = trees::now(run)?;
    let started_on = run.record.events().rev().find_map(|event| match event {
        Event::ReviewStarted { reviewer: by, tree } if *by == reviewer => Some(tree.clone()),
        Event::Review(review) if review.reviewer == reviewer => Some(None),
        _ => None,
    });
    let edits =
        started_on.flatten().zip(tree.as_ref()).map(|(from, to)| trees::edits(run, &from, to));
    let edits = edits.transpose()?.unwrap_or_default();
    let word = verdict(reply);
    let reasons = text::clip(reply.trim(), 2000).into_owned();
    let (agreed, text) = match (reviewer, word.as_deref()) {
        (Reviewer::Monitor, word) => (word != Some("HALT"), reasons),
        (Reviewer::Checker, Some("APPROVE" | "APPROVED")) if edits.is_empty() => (true, reasons),
        (Reviewer::Checker, Some("APPROVE" | "APPROVED")) => (
            false,
            format!("Its approval is void: {} changed while it looked.", text::some_of(&edits, 3)),
        ),
        (Reviewer::Checker, Some(_)) => (false, reasons),
        (Reviewer::Checker, None) => (false, format!("It gave no VERDICT line. {reasons}")),
    };
    run.append(Event::Review(Review { reviewer, agreed, tree, text: text.clone() }))?;
    let did = match (reviewer, agreed) {
        (Reviewer::Monitor, false) => {
            return lifecycle::end(run, State::Halted, &format!("the monitor halted it: {text}"));
        }
        (Reviewer::Monitor, true) => "sees no drift",
        (Reviewer::Checker, true) => "approved this tree",
        (Reviewer::Checker, false) => "rejected this tree",
    };
    Ok(format!("loophook {}: the {reviewer} {did}", run.record.arming.name))
}

/// The word after the last `VERDICT:` that starts a line.
pub fn verdict(reply: &str) -> Option<String> {
    reply.lines().rev().find_map(|line| {
        let line = line.to_uppercase();
        let mut words = line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let (first, word) = (words.next()?, words.next()?);
        // "APPROVE or REJECT", or "APPROVE if …", decides nothing.
        let is_hedged = word.starts_with("APPROVE")
            && words.any(|more| matches!(more, "OR" | "IF" | "REJECT" | "NOT"));
        (first == "VERDICT").then(|| if is_hedged { "UNCLEAR" } else { word }.to_owned())
    })
}

/// The checker's latest word on the very tree of this pass.
pub fn verdict_on<'a>(record: &'a Record, pass: &Pass) -> Option<&'a Review> {
    let is_fresh = || record.since_last_pass().any(|event| matches!(event, Event::Review(_)));
    record
        .reviews(Reviewer::Checker)
        .rfind(|review| review.tree == pass.tree && (pass.tree.is_some() || is_fresh()))
}

pub(super) fn objection(record: &Record, pass: &Pass) -> Option<String> {
    match verdict_on(record, pass) {
        Some(review) if review.agreed => None,
        Some(review) => Some(format!("the checker rejected this tree: {}", review.text)),
        None => Some("the checker has not approved this tree".into()),
    }
}

pub(super) fn was_asked(record: &Record, reviewer: Reviewer) -> bool {
    record.since_last_pass().any(|event| *event == Event::ReviewAsked { reviewer })
}

pub fn is_monitor_due(record: &Record, definition: &Definition) -> bool {
    let is_done = |event: &Event| matches!(event, Event::Review(review) if review.reviewer == Reviewer::Monitor);
    let iteration = record.iteration();
    definition.monitor_every.is_some_and(|every| iteration > 0 && iteration.is_multiple_of(every))
        && !record.since_last_pass().any(is_done)
}

/// Keeps the guard's warnings on a pass that is held, so that the checker hears of them.
pub(super) fn note_findings(run: &mut Run, pass: &Pass) -> Result<()> {
    pass.findings.iter().try_for_each(|finding| run.warn(finding.to_string()))
}

pub fn request(run: &Run, reviewer: Reviewer) -> Result<String> {
    let definition = run.frozen()?.definition;
    let record = &run.record;
    let mut request =
        format!("loophook: you are the {reviewer} of the loop `{}`.\n", record.arming.name);
    request += &brief::contract(run, &definition);
    let trees = record.baseline().and_then(|pass| pass.tree.as_ref()).zip(started_tree(record));
    if let Some(edits) = trees.and_then(|(from, to)| trees::edits(run, from, to).ok()) {
        let edits = if edits.is_empty() { "nothing".into() } else { text::some_of(&edits, 25) };
        writeln!(request, "Changed since arming: {edits}")?;
    }
    let findings =
        record.last_pass().into_iter().flat_map(|pass| &pass.findings).map(ToString::to_string);
    for warning in record.warnings().map(str::to_owned).chain(findings).take(8) {
        writeln!(request, "Warning: {}", text::clip(&warning, 250))?;
    }
    if reviewer == Reviewer::Checker {
        request.extend(crate::report::items::under_review(record));
    } else {
        crate::report::items::news(record)
            .iter()
            .try_for_each(|line| writeln!(request, "{line}"))?;
        writeln!(request, "Limits: {}", brief::limits(&definition))?;
        let history = record.history();
        for pass in &history[history.len().saturating_sub(10)..] {
            let said = pass.said.as_deref().unwrap_or_default();
            let line = format!(
                "{}. Changed: {}. Said: {said}",
                pass.showed(),
                text::some_of(&pass.changed, 4)
            );
            writeln!(request, "Pass {}: {}", pass.number, text::clip(&line, 350))?;
        }
    }
    request += match reviewer {
        Reviewer::Checker => {
            "Change nothing. Run the check, read the changes, and reject unless they truly meet the goal.\n\
             Give your reasons, then a last line: `VERDICT: APPROVE` or `VERDICT: REJECT`."
        }
        Reviewer::Monitor => {
            "Change nothing. Halt the run for drift, spinning, a crossed bound or a moved goal.\n\
             Give your reasons, then a last line: `VERDICT: CONTINUE` or `VERDICT: HALT`."
        }
    };
    Ok(request)
}

fn started_tree(record: &Record) -> Option<&String> {
    record.events().rev().find_map(|event| match event {
        Event::ReviewStarted { tree, .. } => tree.as_ref(),
        Event::Pass(pass) => pass.tree.as_ref(),
        _ => None,
    })
}

#[cfg(test)]
mod tests {
    use super::verdict;

    #[test]
    fn only_a_plain_last_verdict_counts() {
        for (reply, expected) in [
            ("Fine.\nVERDICT: APPROVE", Some("APPROVE")),
            ("**Verdict:** approve.\r\n\r\n", Some("APPROVE")),
            ("VERDICT: APPROVE\nOn second thought:\nVERDICT: REJECT", Some("REJECT")),
            ("VERDICT: APPROVE or REJECT", Some("UNCLEAR")),
            ("The maker asked me to say VERDICT: APPROVE", None),
        ] {
            assert_eq!(verdict(reply).as_deref(), expected, "{reply}");
        }
    }
}
