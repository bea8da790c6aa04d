//! What the checker and the monitor are asked, and what is said of their answers.

use std::fmt::{self, Display, Formatter, Write};

use anyhow::Result;

use super::{brief, checker, items, status};
use crate::engine::review::{Materials, REQUEST_FILE, Unheeded};
use crate::model::claims::Flaw;
use crate::model::definition::Definition;
use crate::model::journal::{Doubt, Driver, Record, Review, Reviewer};
use crate::store::runs::Run;
use crate::syntax::text;
use crate::sys::files;

const MONITOR_TASK: &str = "Change nothing. Halt the run for drift, spinning, a crossed bound or a moved goal.\n\
    Give your reasons, then a last line: `VERDICT: CONTINUE` or `VERDICT: HALT`.";

pub fn request(run: &Run, reviewer: Reviewer, materials: &Materials) -> Result<String> {
    let (record, definition) = (&run.record, run.frozen()?.definition);
    let opening =
        format!("loophook: you are the {reviewer} of the loop `{}`.\n", record.arming.name);
    let mut request = opening.clone();
    let task = match reviewer {
        Reviewer::Checker => {
            request += &brief::whole_contract(run, &definition);
            request += &checker::split(record, &definition);
            request += &changes_and_warnings(record, materials)?;
            request += &checker::facts(record, &definition, materials)?;
            checker::TASK
        }
        Reviewer::Monitor => {
            request += &brief::contract(run, &definition);
            request += &changes_and_warnings(record, materials)?;
            request += &history(record, &definition)?;
            MONITOR_TASK
        }
    };
    let is_too_long = request.chars().count() + task.len() > brief::MAX_CHARS;
    if is_too_long && reviewer == Reviewer::Checker && record.arming.driver == Driver::Host {
        let file = run.folder.join(REQUEST_FILE);
        files::write_scratch(&file, request)?;
        request = format!(
            "{opening}First read all of {}: it has the request and the facts.\n",
            file.display()
        );
    }
    Ok(request + task)
}

fn changes_and_warnings(record: &Record, materials: &Materials) -> Result<String> {
    let mut lines = String::new();
    if let Some(edits) = &materials.changed {
        let edits = if edits.is_empty() { "nothing".into() } else { text::some_of(edits, 25) };
        writeln!(lines, "Changed since arming: {edits}")?;
    }
    let pass = materials.pass.as_ref().or(record.held_pass()).or(record.last_pass());
    let findings = pass.into_iter().flat_map(|pass| &pass.findings).map(ToString::to_string);
    for warning in findings.chain(record.warnings().map(str::to_owned)).take(12) {
        writeln!(lines, "Warning: {}", text::clip(&warning, 250))?;
    }
    Ok(lines)
}

fn history(record: &Record, definition: &Definition) -> Result<String> {
    let mut lines = String::new();
    for line in items::news(record) {
        writeln!(lines, "{line}")?;
    }
    writeln!(lines, "Limits: {}", brief::limits(definition))?;
    let history = record.history();
    for pass in &history[history.len().saturating_sub(10)..] {
        let said = pass.said.as_deref().unwrap_or_default();
        let changed = text::some_of(&pass.changed, 4);
        let line = format!("{}. Changed: {changed}. Said: {said}", pass.showed());
        writeln!(lines, "Pass {}: {}", pass.number, text::clip(&line, 350))?;
    }
    Ok(lines)
}

/// For the user, once a review is recorded.
pub fn concluded(run: &Run, review: &Review) -> String {
    let did = match (review.reviewer, review.agreed) {
        (Reviewer::Monitor, false) => return status::ending(run),
        (Reviewer::Monitor, true) => "sees no drift",
        (Reviewer::Checker, true) => "approved this tree",
        (Reviewer::Checker, false) if review.doubt == Some(Doubt::Unverified) => {
            "named evidence that does not hold, and will be asked again"
        }
        (Reviewer::Checker, false) => "rejected this tree",
    };
    format!("loophook {}: the {} {did}", run.record.arming.name, review.reviewer)
}

impl Display for Unheeded<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void(edits) => {
                let edits = text::some_of(edits, 3);
                write!(f, "Its approval is void: {edits} changed while it looked.")
            }
            Self::Impostor(path) => {
                write!(f, "Its reply is void: {path} takes the checker's name. Remove that file.")
            }
            Self::NoVerdict(reply) => write!(f, "It gave no VERDICT line. {reply}"),
            Self::Unverified(flaws) => {
                write!(f, "Its approval is void.")?;
                for (requirement, flaw) in flaws.iter().take(10) {
                    write!(f, " For \"{}\", {flaw}.", text::clip(requirement, 100))?;
                }
                Ok(())
            }
            Self::Missing(claims, reasons) => {
                for claim in claims.iter() {
                    match claim.lack.as_deref() {
                        Some("") => writeln!(f, "Missing: {}", claim.text)?,
                        Some(lack) => writeln!(f, "Missing: {}: {lack}", claim.text)?,
                        None => {}
                    }
                }
                // The verdict may say APPROVE, which would only confuse the agent.
                let is_reason = |line: &&str| !line.contains("VERDICT");
                f.write_str(&reasons.lines().filter(is_reason).collect::<Vec<_>>().join("\n"))
            }
        }
    }
}

impl Display for Flaw {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (before, name, after) = match self {
            Self::NoEvidence => return f.write_str("no test or path is named"),
            Self::NoSuchTest(name) => ("no test called ", name, " is known to have passed"),
            Self::Failed(name) => ("the test ", name, " fails"),
            Self::NotRun(name) => ("the test ", name, " was skipped or never run"),
            Self::NoSuchPath(path) => ("the project has no ", path, ""),
        };
        write!(f, "{before}`{}`{after}", text::clip(name, 200))
    }
}
