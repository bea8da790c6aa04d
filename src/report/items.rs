//! What the agent, the reviewers and the summary are told of the list.

use super::markdown;
use crate::model::definition::Definition;
use crate::model::item::Item;
use crate::model::journal::{Driver, Event, Record};
use crate::model::tally::ItemStep;
use crate::syntax::text::{self, clip};

/// For the brief.
pub fn how(record: &Record, definition: &Definition) -> Option<String> {
    let file = definition.tasks.as_ref()?;
    let finish = match record.arming.driver {
        Driver::Host => {
            "have the `loop-maker` agent do it and the `loop-checker` agent approve it, then run \
             `loophook task done ID`"
        }
        Driver::Runner => "do it, run `loophook task done ID`, and end your turn",
    };
    Some(format!(
        "The work is listed in {file}: read it, and keep to its Rules, bounds and human gate. \
         Take the next item, {finish}. Give several ids if one change settles them. If an item \
         needs a person, run `loophook task block ID \"QUESTION\"` and take the next. Moving or \
         deleting a line finishes nothing. The run passes when the check does and nothing is \
         open or blocked."
    ))
}

/// Where the list stood at the last pass, and what to do next.
pub fn news(record: &Record) -> Vec<String> {
    let Some(tally) = record.last_pass().and_then(|pass| pass.items.as_ref()) else {
        return Vec::new();
    };
    if let Some(fault) = &tally.fault {
        return vec![format!("The items cannot be counted: {}.", clip(fault, 400))];
    }
    let mut lines = vec![format!("Items: {tally}.")];
    let during_pass = record.events().rev().skip_while(|event| !matches!(event, Event::Pass(_)));
    let during_pass = during_pass.skip(1).take_while(|event| !matches!(event, Event::Pass(_)));
    let restored = during_pass.filter_map(|event| match event {
        Event::Item { change: ItemStep::Restored, item } => Some(&item.text),
        _ => None,
    });
    if let restored @ [_, ..] = &restored.collect::<Vec<_>>()[..] {
        let names = text::some_of(restored, 3);
        lines.push(format!("Put back in Open, since only `loophook task done` counts: {names}"));
    }
    lines.extend(tally.refusals.iter().take(2).map(|why| format!("Refused: {}", clip(why, 600))));
    lines.extend(tally.next.iter().map(|item| format!("Next item: {}", clip(&item.line(), 600))));
    lines.extend(tally.due.iter().map(|review| {
        format!(
            "A {review} review is due. Run {}, then `loophook task reviewed {review} \"FINDING\"…` \
             with each finding that is worth fixing, or with none.",
            review.skill()
        )
    }));
    lines
}

/// For the checker: the items that are claimed, or else the one that the maker was given.
pub fn under_review(record: &Record) -> Option<String> {
    let tally = record.last_pass()?.items.as_ref()?;
    let owed = record.owed();
    let is_workable = |item: &&Item| !tally.blocked.iter().any(|blocked| blocked.id == item.id);
    let (title, items) = match record.claimed() {
        claimed if claimed.is_empty() => {
            ("the item that you are given, one of", owed.into_iter().filter(is_workable).collect())
        }
        claimed => ("these items", claimed),
    };
    let lines: Vec<_> =
        items.iter().take(10).map(|item| clip(&item.line(), 300).into_owned()).collect();
    (!lines.is_empty()).then(|| {
        format!(
            "The goal is reached an item at a time, so the check may still fail for other items. \
             Judge only {title}:\n{}\n",
            lines.join("\n")
        )
    })
}

/// For the summary, in Markdown.
pub fn summary(record: &Record) -> Vec<String> {
    let Some(tally) = record.last_pass().and_then(|pass| pass.items.as_ref()) else {
        return Vec::new();
    };
    let listed =
        |state: &str, item: &Item| format!("{state}: {}", markdown::text(&item.with_note()));
    let blocked = tally.blocked.iter().map(|item| listed("Blocked", item));
    let is_open = |item: &&Item| tally.blocked.iter().all(|blocked| blocked.id != item.id);
    let open = record.owed().into_iter().filter(is_open).take(20).map(|item| listed("Open", item));
    let done = record.items(ItemStep::Done).map(|item| listed("Done", item));
    let dropped = record.items(ItemStep::Dropped).map(|item| listed("Dropped", item));
    blocked.chain(open).chain(done).chain(dropped).collect()
}
