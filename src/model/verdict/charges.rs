//! From what the trials have shown to findings, in the light of what was declared and approved.

use std::collections::BTreeMap;

use super::case::{Case, Statements};
use crate::model::edit::Edit;
use crate::model::finding::{Detail, Finding};
use crate::model::trials::{Charge, Harm};

/// One finding for each kind of harm in each file, and one if a trial could not run.
pub fn findings(case: &Case) -> Vec<Finding> {
    let Case { trials, statements, .. } = case;
    let mut groups: BTreeMap<_, Vec<Charge>> = BTreeMap::new();
    for charge in trials.charges() {
        if !is_accepted(&charge, statements) {
            let path = charge.edits.first().map(|edit| &edit.path);
            let declared = declared_reason(&charge.edits, statements);
            groups.entry((charge.harm, path, declared)).or_default().push(charge);
        }
    }
    let mut findings = Vec::new();
    for ((harm, _, declared), charges) in groups {
        let mut finding = of_charges(harm, &charges);
        // An agent that was sent back for this finding may have declared it since.
        let declared = declared.or_else(|| reason_covering(&finding.id, statements));
        finding.review = declared.map(str::to_owned);
        findings.push(finding);
    }
    if let Some(why) = &trials.fault {
        let edits: String = trials.edits.iter().map(Edit::fingerprint).collect();
        findings.push(Finding::new(Detail::NotTried { why: why.clone() }, &edits).for_review(""));
    }
    findings
}

/// What reading has found. Where no trial could put a test back, because it is too large or lies
/// behind a link, a declaration covers the edit as it would after a trial.
pub fn found_by_reading(case: &Case) -> Vec<Finding> {
    let mut findings = case.found.clone();
    let has_statics = case.checks.iter().any(|check| check.is_static);
    for finding in findings.iter_mut().filter(|finding| finding.can_be_declared(has_statics)) {
        let is_behind_it = |edit: &&Edit| edit.path == finding.path && !edit.is_new_test();
        let edits: Vec<_> = case.trials.edits.iter().filter(is_behind_it).collect();
        let declared = declared_reason(&edits, &case.statements);
        let declared = declared.or_else(|| reason_covering(&finding.id, &case.statements));
        finding.review = declared.map(str::to_owned);
    }
    findings
}

fn of_charges(harm: Harm, charges: &[Charge]) -> Finding {
    let names: Vec<_> = charges.iter().map(|charge| charge.name.clone()).collect();
    let edits: Vec<_> = charges.iter().flat_map(|charge| &charge.edits).collect();
    let fingerprints: Vec<_> = edits.iter().map(|edit| edit.fingerprint()).collect();
    let subject = format!("{names:?}{fingerprints:?}");
    let mut finding = Finding::new(Detail::Tried { harm, names, way_back: None }, &subject);
    if let Some(edit) = edits.first() {
        finding.path = edit.path.clone();
        finding.line = edit.line;
    }
    finding
}

/// Whether a person has accepted every edit behind the charge.
fn is_accepted(charge: &Charge, statements: &Statements) -> bool {
    !charge.edits.is_empty()
        && charge.edits.iter().all(|edit| statements.accepts(&edit.fingerprint()))
}

/// Edits are declared if each of them is, or if the agent declared on this very tree.
fn declared_reason<'a>(edits: &[&Edit], statements: &Statements<'a>) -> Option<&'a str> {
    let reasons: Option<Vec<_>> =
        edits.iter().map(|edit| reason_covering(&edit.subject(), statements)).collect();
    match reasons.as_deref() {
        Some([first, ..]) => Some(first),
        _ => reason_covering(statements.tree?, statements),
    }
}

fn reason_covering<'a>(key: &String, statements: &Statements<'a>) -> Option<&'a str> {
    let declaration = statements.declarations.iter().find(|declaration| declaration.covers(key))?;
    Some(&declaration.reason)
}
