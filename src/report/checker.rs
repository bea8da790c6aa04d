//! The parts of a reviewer's request that only the checker gets: the split, the facts and the form
//! of its reply.

use std::fmt::Write;

use anyhow::Result;

use super::items;
use crate::engine::review::Materials;
use crate::model::definition::Definition;
use crate::model::journal::{Doubt, Record, Review};
use crate::model::protection::{Protection, Spot};
use crate::model::requirement;
use crate::model::test_id::TestId;
use crate::model::trials::Trials;
use crate::syntax::text::{bullets, clip, gist};

const MAX_TESTS: usize = 100;
const MAX_FACTS: usize = 30;

/// A checker that `loophook run` launches has no agent file, so this says all that it must know.
pub const TASK: &str = "\
Change nothing. For each requirement, find the code that meets it, follow that code from where the product is entered, and read \
the test that is said to cover it. A mock of the new code, or a function that nothing calls, meets no requirement.
Reject only for a requirement that is missing or broken, or for a defect that you can give steps for; list either as MISSING. \
Anything else that a person should know is a NOTE.
Give your reasons, and then one line for each requirement:
MET: <requirement> | test: <name>, <name>
MET: <requirement> | read: <path>
MISSING: <requirement> | <what is lacking>
NOTE: <something for the person that holds nothing up>
Name single tests, new or old, that pass now and check the requirement; where none does, name the file that you read. \
loophook verifies each name and path.
The last line is `VERDICT: APPROVE` or `VERDICT: REJECT`.";

/// The requirements, where the request or a task's criteria list them.
pub fn split(record: &Record, definition: &Definition) -> String {
    let request = record.arming.request().unwrap_or_default();
    let mut listed = requirement::listed_in(request);
    let is_request_split = !listed.is_empty();
    if let Some(criteria) = definition.standard.as_deref().filter(|text| text.trim() != request) {
        match requirement::listed_in(criteria) {
            items if items.is_empty() => listed.push(gist(criteria, usize::MAX)),
            items => listed.extend(items),
        }
    }
    if listed.is_empty() {
        return "Before you read the change, split what was asked into its requirements.\n".into();
    }
    let mut lines = if is_request_split {
        "These are the requirements. Give each its line, and add any other that was asked for:\n"
    } else {
        "Split the request into its requirements. These are requirements too, each with its line:\n"
    }
    .to_owned();
    lines.extend(listed.iter().zip(1..).map(|(text, number)| format!("{number}. {text}\n")));
    lines
}

/// What loophook has seen of the change, what the agent has declared, and the last review.
pub fn facts(record: &Record, definition: &Definition, materials: &Materials) -> Result<String> {
    let mut lines = items::under_review(record).unwrap_or_default();
    if let Some(patch) = &materials.patch {
        writeln!(lines, "The whole change, with its new files, is in {}", patch.display())?;
    }
    if definition.contract().iter().any(|check| check.ratchet) {
        lines += "The check is a ratchet: what was red at arming may stay red.\n";
    }
    match &materials.pass {
        Some(pass) => {
            writeln!(lines, "loophook has run the check on these files: {}.", pass.showed())?;
            let failing = pass.failing().into_iter().map(str::to_owned).collect();
            lines += &section("Red now, as at arming:", failing, MAX_FACTS);
            if let Some(trials) = &pass.trials {
                lines += &section("New and changed tests:", tests(trials), MAX_TESTS);
                lines += &unprotected(&trials.protection);
            }
        }
        None => lines += "loophook runs the check itself after your review.\n",
    }
    for declaration in record.own_declarations().rev().take(5) {
        writeln!(lines, "The agent declared: {}", gist(&declaration.reason, 600))?;
    }
    // In a list, a review that approved was of another item.
    let earlier = record.checker_review().filter(|last| !last.agreed || definition.tasks.is_none());
    Ok(lines + &earlier.map(earlier_review).unwrap_or_default())
}

fn section(title: &str, mut entries: Vec<String>, most: usize) -> String {
    if entries.is_empty() {
        return String::new();
    }
    if entries.len() > most {
        let more = entries.split_off(most).len();
        entries.push(format!("and {more} more"));
    }
    format!("{title}\n{}", bullets(entries.iter().map(|entry| gist(entry, 700))))
}

fn tests(trials: &Trials) -> Vec<String> {
    let Trials { shown, passed_new, protection, .. } = trials;
    let mut lines = Vec::new();
    lines.extend(shown.iter().map(|test| format!("{test} (passes, and fails on the old code)")));
    let others = passed_new.iter().filter(|test| !shown.contains(test));
    lines.extend(others.map(|test| format!("{test} (passes)")));
    lines.extend(protection.unrun_tests.iter().map(|test| format!("{test} (never run)")));
    let named = [shown, passed_new, &protection.unrun_tests].into_iter().flatten();
    let named: Vec<_> = named.map(|test| TestId::of(test)).collect();
    for edit in trials.edits.iter().filter(|edit| edit.writes_test()).take(MAX_TESTS) {
        if edit.has_computed_title() {
            lines.push(format!("{} (a computed title: name its cases as they run)", edit.label()));
        } else if !named.iter().any(|test| edit.is_of(test)) {
            lines.push(format!("{} (no outcome was printed for it)", edit.label()));
        }
    }
    lines
}

fn unprotected(protection: &Protection) -> String {
    let place = |spot: &Spot| {
        let what = if spot.is_branch { "a branch of " } else { "" };
        format!("{}:{}: {what}{}", spot.path, spot.line, spot.name)
    };
    let survivors = protection.survivors.iter();
    let survivors = survivors.map(|line| format!("{}:{}: {}", line.path, line.line, line.mutant));
    let sections = [
        ("Changed code that no test runs:", protection.unrun.iter().map(place).collect()),
        ("Changed lines that can be broken, and no test notices:", survivors.collect()),
        (
            "New functions that no product code calls (usual in a library; elsewhere see that they are wired in):",
            protection.uncalled.iter().map(place).collect(),
        ),
        (
            "Changed files of which nothing is known to run, so that only you will check them:",
            protection.unmeasured.clone(),
        ),
    ];
    sections.into_iter().map(|(title, entries)| section(title, entries, MAX_FACTS)).collect()
}

/// The table is not given in the form of a reply, so that a checker may quote it without harm.
fn earlier_review(review: &Review) -> String {
    let rows = review.requirements.iter().map(|requirement| {
        let evidence = requirement.evidence.join(", ");
        format!("{} (was {}: {evidence})", requirement.text, requirement.state)
    });
    let title = "The last review's table. Keep its split, and judge each line again:";
    let table = section(title, rows.collect(), MAX_TESTS);
    let reasons = clip(review.text.trim(), 1500);
    match review.doubt {
        Some(Doubt::Unverified) => {
            format!("{table}The last review must be done again. {reasons}\n")
        }
        None if !review.agreed => {
            format!("{table}It rejected the work: {}\n", gist(&reasons, 1500))
        }
        _ => table,
    }
}
