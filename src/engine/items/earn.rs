//! The verdict on the work behind items whose checks pass. An item with no check of its own is a
//! request, which a test must show.

use anyhow::{Context, Result, bail};

use crate::engine::refusal::{NotDone, Refusal};
use crate::engine::{contract, examine};
use crate::model::definition::{Definition, NewTests};
use crate::model::item::Item;
use crate::model::journal::{Event, Record};
use crate::model::obligation::{Fulfilment, Objection, Obligation, Owed};
use crate::model::pass::CheckResult;
use crate::model::tally::ItemStep;
use crate::model::verdict::case::{Case, Statements, Terms};
use crate::store::runs::Run;

/// Refuses the items, or gives what to record with them. `checks` are the loop's, if they have run.
pub fn earn(
    run: &Run,
    definition: &Definition,
    items: &[Item],
    checks: &[CheckResult],
    tree: Option<&String>,
) -> Result<Vec<Event>> {
    let requests: Vec<_> =
        items.iter().filter(|item| item.check.is_none() && item.test().is_none()).collect();
    let owes_test = !requests.is_empty()
        && definition.new_tests != NewTests::Off
        && examine::can_show(run, definition)?;
    // An item's own check says nothing of the old tests that its work has edited.
    let checks = if checks.is_empty()
        && examine::touches_tests(run, definition, tree.map(String::as_str))?
    {
        contract::run_checks(run, definition, &|| false)?.context(Refusal::Interrupted)?
    } else {
        checks.to_vec()
    };
    let record = &run.record;
    let case = || Case {
        terms: Terms { owes_test, ..Terms::default() },
        checks: &checks,
        statements: Statements { excuse: excuse(record), ..Statements::of_run(record, tree) },
        spent_tests: spent_tests(record),
        ..Case::default()
    };
    let examination =
        examine::examine(run, definition, case(), tree.map(String::as_str), &|| false)?;
    let (verdict, _) = examination.context(Refusal::Interrupted)?.decide(case());

    if let Some(finding) = verdict.findings.into_iter().find(|finding| finding.must_be_undone()) {
        bail!(NotDone::Weakened(finding));
    }
    let mut events = Vec::new();
    for Obligation { state, .. } in verdict.obligations {
        if let Fulfilment::Open(Objection::NotShown(gap)) = state {
            bail!(NotDone::NotShown(gap));
        }
        for item in &requests {
            let owed = Owed::TestOfItem(item.id.clone());
            events.push(Event::Obligation(Obligation { owed, state: state.clone() }));
        }
    }
    Ok(events)
}

/// The tests that have shown an earlier item.
fn spent_tests(record: &Record) -> Vec<&String> {
    let mut spent = Vec::new();
    for Obligation { owed, state } in record.obligations() {
        if let (Owed::TestOfItem(_), Fulfilment::Met { tests }) = (owed, state) {
            spent.extend(tests);
        }
    }
    spent
}

/// The reason that has been declared since the last item was done.
fn excuse(record: &Record) -> Option<&str> {
    for event in record.events().rev() {
        match event {
            Event::Item { change: ItemStep::Done, .. } => return None,
            Event::Declared(declaration) => return Some(&declaration.reason),
            _ => {}
        }
    }
    None
}
