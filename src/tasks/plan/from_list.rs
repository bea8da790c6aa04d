//! Boxes and stories as the rows of a plan.

use std::collections::{HashMap, HashSet};

use super::row::PlanRow;
use crate::model::item;
use crate::syntax::mistake::Mistake;
use crate::tasks::listed::{self, Listed};
use crate::tasks::vocabulary::Status;

/// A row for each task. None gets an id that a row of the file's tables, `tabled`, already has.
pub fn rows(tasks: &[Listed], tabled: &[PlanRow], warnings: &mut Vec<Mistake>) -> Vec<PlanRow> {
    let ids = ids(tasks, tabled);
    let known: Vec<_> = tabled.iter().map(|row| &row.id).chain(&ids).collect();
    let row = |(task, id): (&Listed, &String)| {
        let mut depends_on = Vec::new();
        for written in &task.depends_on {
            let named = named(&known, written);
            if named.is_empty() && task.status != Status::Done {
                let message = format!(
                    "`{written}` is no task of this file, so `{id}` does not wait for it; correct \
                     it if it should"
                );
                warnings.push(Mistake { line: task.line, message });
            }
            depends_on.extend(named.iter().copied().filter(|other| *other != id).cloned());
        }
        let text = match listed::in_a_line(&task.details) {
            Some(details) => format!("{} — {details}", task.title),
            None => task.title.clone(),
        };
        PlanRow {
            line: task.line,
            id: id.clone(),
            task: text,
            acceptance: task.acceptance.clone(),
            status: Some(task.status),
            depends_on,
            switch: Some(task.switch.clone()),
            ..PlanRow::default()
        }
    };
    tasks.iter().zip(&ids).map(row).collect()
}

/// A task without an id of its own is named after its text, so that it keeps its progress when
/// the lines around it change.
fn ids(tasks: &[Listed], tabled: &[PlanRow]) -> Vec<String> {
    let mut taken: HashSet<_> = tabled.iter().map(|row| row.id.to_lowercase()).collect();
    let mut repeats = HashMap::new();
    let mut ids = Vec::new();
    for task in tasks {
        if let Some(own) = &task.id
            && taken.insert(own.to_lowercase())
        {
            ids.push(own.clone());
            continue;
        }
        let id = item::id_of(&task.item.text);
        let count = repeats.entry(id.clone()).or_insert(0);
        *count += 1;
        ids.push(if *count == 1 { id } else { format!("{id}-{count}") });
    }
    ids
}

/// The task that `T001` names, or all of those in `T001-T004`.
fn named<'a>(ids: &'a [&'a String], written: &str) -> &'a [&'a String] {
    let position = |wanted: &str| ids.iter().position(|id| id.eq_ignore_ascii_case(wanted));
    if let Some(only) = position(written) {
        return &ids[only..=only];
    }
    // An id may itself have a dash, as in `US-1-US-4`, so each dash is tried.
    for (cut, dash) in written.match_indices(['-', '–']) {
        if let Some(first) = position(&written[..cut])
            && let Some(last) = position(&written[cut + dash.len()..])
        {
            return ids.get(first..=last).unwrap_or_default();
        }
    }
    &[]
}
