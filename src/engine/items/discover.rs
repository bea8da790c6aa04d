//! Where items come from without a model: the lines of a command, or else the failing tests.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Seek;
use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};

use super::list::UNFINISHED;
use crate::model::definition::Definition;
use crate::model::item::Item;
use crate::model::pass::CheckResult;
use crate::model::values::Span;
use crate::syntax::text;
use crate::sys::process::{self, Exit, Tree};
use crate::tasks::loop_md::{LoopMd, Section};

/// The rest come at later passes, so that the file stays short enough to read.
const MAX_NEW: usize = 50;
const MAX_OUTPUT_BYTES: usize = 1 << 20;
const MAX_TIME: Span = Span(Duration::from_secs(600));

pub struct Found(Vec<Item>);

pub fn find(root: &Path, definition: &Definition, checks: &[CheckResult]) -> Result<Found> {
    let Some(command) = &definition.discover_command else { return Ok(Found(failing(checks))) };
    let output = output_of(command, root, definition.timeout.min(MAX_TIME))?;
    let items = output.lines().map(|line| {
        let line = line.trim().strip_prefix("- ").unwrap_or(line);
        Item::new(&text::clip(line.trim(), 500), None)
    });
    Ok(Found(items.flatten().collect()))
}

/// An item for each failing test that the agent may know of.
pub fn failing(checks: &[CheckResult]) -> Vec<Item> {
    let suites = checks.iter().filter(|check| !check.hidden && check.reading.runs_tests);
    let suites = suites.map(|check| &check.reading).filter(|reading| !reading.build_error);
    // Tests that run side by side finish in any order.
    let names: BTreeSet<_> = suites.flat_map(|reading| &reading.failing).collect();
    names.into_iter().flat_map(|name| Item::for_test(name)).collect()
}

impl Found {
    /// What the list lacks. A test that was done and fails again is new; a line that was done
    /// is not, since its source may take a while to catch up.
    pub fn new_in(&self, list: &LoopMd) -> Vec<Item> {
        let done = list.items(Section::Done).into_iter().filter(|item| item.test().is_none());
        let listed = UNFINISHED.into_iter().flat_map(|section| list.items(section)).chain(done);
        let mut unmatched = BTreeMap::<_, usize>::new();
        listed.for_each(|item| *unmatched.entry(key(item)).or_default() += 1);
        let mut seen = BTreeSet::new();
        let is_new = |item: &&Item| match unmatched.get_mut(&key(item)) {
            Some(count @ 1..) => {
                *count -= 1;
                false
            }
            _ => !list.has(&UNFINISHED, &item.id),
        };
        let distinct = self.0.iter().filter(|item| seen.insert(&item.id));
        distinct.filter(is_new).take(MAX_NEW).cloned().collect()
    }
}

/// The text without line numbers, which move: `a.py:12: TODO` is `a.py:14: TODO`.
fn key(item: &Item) -> String {
    let is_number = |part: &&str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
    item.text.split(':').filter(|part| !is_number(part)).collect()
}

fn output_of(command: &str, root: &Path, limit: Span) -> Result<String> {
    let mut errors = tempfile::tempfile()?;
    let stderr = Some(errors.try_clone()?.into());
    let tree = Tree::spawn_with(process::bash(command, root), stderr, process::fresh_mark())?;
    let mut output = Vec::new();
    let keep = process::keep_first(MAX_OUTPUT_BYTES + 1, &mut output);
    let exit = tree.wait(limit.0, keep, || false)?;
    errors.rewind()?;
    let said = std::io::read_to_string(std::io::Read::take(errors, 500)).unwrap_or_default();
    match exit {
        _ if output.len() > MAX_OUTPUT_BYTES => bail!("`discover_command` printed more than 1 MB"),
        Exit::Code(0) => {}
        // This is how grep says that it found nothing, and a linter that it found something.
        Exit::Code(1) if !output.is_empty() || said.trim().is_empty() => {}
        Exit::Code(code) => bail!("`discover_command` exited {code}: {}", text::one_line(&said)),
        Exit::TimedOut | Exit::Cancelled => bail!("`discover_command` did not end within {limit}"),
    }
    Ok(text::plain(&String::from_utf8_lossy(&output)).into_owned())
}
