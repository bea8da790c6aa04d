//! What the checker and the monitor are asked, and what is said of their answers.

use std::fmt::{self, Display, Formatter, Write};

use anyhow::Result;

use super::{brief, items, status};
use crate::engine::review::Unheeded;
use crate::model::journal::{Event, Review, Reviewer};
use crate::store::runs::Run;
use crate::syntax::text;

/// `changed` has the paths that differ from the baseline, where they are known.
pub fn request(run: &Run, reviewer: Reviewer, changed: Option<&[String]>) -> Result<String> {
    let definition = run.frozen()?.definition;
    let record = &run.record;
    let mut request =
        format!("loophook: you are the {reviewer} of the loop `{}`.\n", record.arming.name);
    request += &brief::contract(run, &definition);
    if let Some(edits) = changed {
        let edits = if edits.is_empty() { "nothing".into() } else { text::some_of(edits, 25) };
        writeln!(request, "Changed since arming: {edits}")?;
    }
    let findings =
        record.last_pass().into_iter().flat_map(|pass| &pass.findings).map(ToString::to_string);
    for warning in record.warnings().map(str::to_owned).chain(findings).take(8) {
        writeln!(request, "Warning: {}", text::clip(&warning, 250))?;
    }
    if reviewer == Reviewer::Checker {
        request.extend(items::under_review(record));
        if definition.contract().iter().any(|check| check.ratchet) {
            request += "The check is a ratchet: what was red at arming may stay red.\n";
        }
        for declaration in record.own_declarations().rev().take(5) {
            writeln!(request, "The agent declared: {}", text::clip(&declaration.reason, 300))?;
        }
        let asked = record.since_last_pass().find_map(|event| match event {
            Event::ReviewAsked { shown, .. } => Some(shown).filter(|shown| !shown.is_empty()),
            _ => None,
        });
        if let Some(shown) = asked {
            let shown = text::some_of(shown, 15);
            writeln!(
                request,
                "These tests fail without the change; see that they check what was asked: {shown}"
            )?;
        }
    } else {
        items::news(record).iter().try_for_each(|line| writeln!(request, "{line}"))?;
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
            "Change nothing. Run the check, read the changes, and reject unless they truly meet the goal and the request.\n\
             Give your reasons, then a last line: `VERDICT: APPROVE` or `VERDICT: REJECT`."
        }
        Reviewer::Monitor => {
            "Change nothing. Halt the run for drift, spinning, a crossed bound or a moved goal.\n\
             Give your reasons, then a last line: `VERDICT: CONTINUE` or `VERDICT: HALT`."
        }
    };
    Ok(request)
}

/// For the user, once a review is recorded.
pub fn concluded(run: &Run, review: &Review) -> String {
    let did = match (review.reviewer, review.agreed) {
        (Reviewer::Monitor, false) => return status::ending(run),
        (Reviewer::Monitor, true) => "sees no drift",
        (Reviewer::Checker, true) => "approved this tree",
        (Reviewer::Checker, false) => "rejected this tree",
    };
    format!("loophook {}: the {} {did}", run.record.arming.name, review.reviewer)
}

impl Display for Unheeded<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void(edits) => {
                write!(
                    f,
                    "Its approval is void: {} changed while it looked.",
                    text::some_of(edits, 3)
                )
            }
            Self::NoVerdict(reply) => write!(f, "It gave no VERDICT line. {reply}"),
        }
    }
}
