//! The verdict on the work behind items whose checks pass. An item with no check of its own is a
//! request, which a test must show.

use anyhow::{Context, Result, bail};

use crate::engine::{contract, verdict};
use crate::model::definition::{Definition, NewTests};
use crate::model::item::Item;
use crate::model::journal::Event;
use crate::model::pass::CheckResult;
use crate::model::tally::ItemStep;
use crate::model::trials::Gap;
use crate::report::refusal::{INTERRUPTED, NotDone};
use crate::report::trials as words;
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
        items.iter().filter(|it| it.check.is_none() && it.test().is_none()).collect();
    let showing = !requests.is_empty()
        && definition.new_tests != NewTests::Off
        && verdict::can_show(run, definition)?;
    let fresh = match checks.is_empty() && verdict::touches_tests(run, definition)? {
        true => contract::run_checks(run, definition, &|| false)?.context(INTERRUPTED)?,
        false => checks.to_vec(),
    };
    let weighed = verdict::weigh(run, definition, &fresh, tree, showing, &|| false)?;
    let verdict::Weighed { findings, trials } = weighed.context(INTERRUPTED)?;
    if let Some(finding) = findings.into_iter().find(|it| it.blocking && it.review.is_none()) {
        bail!(NotDone::Weakened(finding));
    }
    if !showing {
        return Ok(Vec::new());
    }
    let mut tests = trials.shown;
    for event in run.record.events() {
        if let Event::Credited { tests: used } = event {
            tests.retain(|test| !used.contains(test));
        }
    }
    if !tests.is_empty() {
        return Ok(vec![Event::Credited { tests }]);
    }
    let Some(reason) = trials.fault.or_else(|| declared(run)) else {
        let gap = trials.gap.unwrap_or(Gap::NoTest);
        bail!(NotDone::NotShown(words::missing(gap), words::next_step(gap, true)));
    };
    let unshown = |item: &&Item| Event::Unshown { item: item.id.clone(), reason: reason.clone() };
    Ok(requests.iter().map(unshown).collect())
}

/// The reason that has been declared since the last item was done.
fn declared(run: &Run) -> Option<String> {
    let is_done = |event: &&Event| matches!(event, Event::Item { change: ItemStep::Done, .. });
    run.record.events().rev().take_while(|event| !is_done(event)).find_map(|event| match event {
        Event::Declared(declaration) => Some(declaration.reason.clone()),
        _ => None,
    })
}
