//! What is said of a loop that improves a number.

use crate::model::aim::{Aim, Margin};
use crate::model::journal::Record;
use crate::model::pass::Pass;
use crate::model::progress;

/// For the brief.
pub fn how(aim: Aim) -> String {
    let way = if aim.is_lower_better { "low" } else { "high" };
    format!(
        "Make {} as {way} as you can while the check passes, one idea a pass. A pass that fails or \
         does not beat the best{} is set aside, and the best files are put back. The run ends at a limit.",
        aim.name,
        by_margin(aim.margin)
    )
}

pub fn by_margin(margin: Margin) -> String {
    if margin == Margin::default() { String::new() } else { format!(" by {margin}") }
}

/// What became of a pass's files.
pub fn fate(pass: &Pass) -> Option<String> {
    let attempt = pass.attempt.as_ref()?;
    let saved = attempt.saved.as_ref().map(|folder| folder.display());
    let put_back = saved
        .map(|folder| format!("The best files were put back, and this attempt is in {folder}"));
    put_back.or_else(|| attempt.is_best.then(|| "It is the best so far, and stays".into()))
}

/// The reason for the ending, with `last` not yet in the record.
pub fn outcome(aim: Aim, record: &Record, last: &Pass) -> String {
    let passes: Vec<_> = record.passes_here().chain([last]).collect();
    let first = record.passes_here().next().and_then(|baseline| aim.number_in(baseline));
    let from = first.map(|first| format!(" from {first}")).unwrap_or_default();
    let saved = last.attempt.as_ref().and_then(|attempt| attempt.saved.as_ref());
    let saved = saved
        .map(|folder| format!("; the last attempt is in {}", folder.display()))
        .unwrap_or_default();
    match progress::improvement(aim, &passes).and_then(|best| progress::best([best].into_iter())) {
        Some((best, number)) => format!(
            "{} went{from} to {number} at pass {}, and those files are in place{saved}",
            aim.name, best.number
        ),
        None => format!("no pass improved {}{from}{}{saved}", aim.name, by_margin(aim.margin)),
    }
}
