//! Boxes and stories as the rows of a plan.

use std::collections::{HashMap, HashSet};

use super::row::Row;
use crate::model::item;
use crate::syntax::mistake::Mistake;
use crate::tasks::listed::{self, Listed};
use crate::tasks::vocabulary::Status;

/// The ids of `tabled`, the other rows of the file, are taken.
pub fn rows(tasks: &[Listed], tabled: &[Row], warnings: &mut Vec<Mistake>) -> Vec<Row> {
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
        let text = [Some(task.title.clone()), listed::in_a_line(&task.details)];
        Row {
            line: task.line,
            id: id.clone(),
            task: text.into_iter().flatten().collect::<Vec<_>>().join(" — "),
            acceptance: task.acceptance.clone(),
            status: Some(task.status),
            depends_on,
            switch: Some(task.switch.clone()),
            ..Row::default()
        }
    };
    tasks.iter().zip(&ids).map(row).collect()
}

/// A task without an id of its own is named after its text, so that it keeps its progress when
/// the lines around it change.
fn ids(tasks: &[Listed], tabled: &[Row]) -> Vec<String> {
    let mut taken: HashSet<_> = tabled.iter().map(|row| row.id.to_lowercase()).collect();
    let mut repeats = HashMap::new();
    let id = |task: &Listed| {
        task.id.clone().filter(|id| taken.insert(id.to_lowercase())).unwrap_or_else(|| {
            let id = item::id_of(&task.item.text);
            match repeats.entry(id.clone()).and_modify(|count| *count += 1).or_insert(1) {
                1 => id,
                count => format!("{id}-{count}"),
            }
        })
    };
    tasks.iter().map(id).collect()
}

/// The task that `T001` names, or all of those in `T001-T004`.
fn named<'a>(ids: &'a [&'a String], written: &str) -> &'a [&'a String] {
    let at = |wanted: &str| ids.iter().position(|id| id.eq_ignore_ascii_case(wanted));
    let range =
        |(cut, dash): (usize, &str)| at(&written[..cut]).zip(at(&written[cut + dash.len()..]));
    let ends = at(written)
        .map(|at| (at, at))
        .or_else(|| written.match_indices(['-', '–']).find_map(range));
    ends.and_then(|(first, last)| ids.get(first..=last)).unwrap_or_default()
}
