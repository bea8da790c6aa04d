//! The changes to tests and harness, listed for a person.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, capture_diff_slices_deadline, group_diff_ops};

use super::content::Content;
use super::file::{Change, NEW, OLD};
use super::fixtures;
use super::harness::harness_file::Difference;
use super::roles::FileRole;
use super::suite::helpers::Helpers;
use super::suite::pairing::{Pair, TestCode};
use super::words::{extension, listed};
use crate::model::edit::{Edit, Part};
use crate::syntax::shell::{self, Command};
use crate::syntax::source::Kind;
use crate::syntax::text::clip;

/// A text of more lines than this is cut down to its changes, with `CONTEXT` lines around each.
const SHORT: usize = 40;
const CONTEXT: usize = 5;
const MAX_LINES: usize = 400;
const MAX_LINE_LENGTH: usize = 1000;

pub fn of_items(pairs: &[Pair], helpers: &Helpers) -> Vec<Edit> {
    // A test that moves to another file takes copies of its helpers along, or finds them there.
    // So a helper counts as added or removed only if its shape is new, or gone altogether.
    let shapes = |form: usize| -> HashSet<_> {
        pairs.iter().filter_map(|pair| pair[form]).map(|code| code.item.shape.fingerprint).collect()
    };
    let [old_shapes, new_shapes] = [OLD, NEW].map(shapes);
    let is_edit = |pair: &&Pair| match **pair {
        [Some(old), Some(new)] => {
            old.item.shape != new.item.shape || (old.is_test() && old.item.name != new.item.name)
        }
        [None, Some(new)] => {
            new.is_test()
                || (is_substance(new) && !old_shapes.contains(&new.item.shape.fingerprint))
        }
        [Some(old), None] => {
            // Without an import, the old tests that stay in the file may call other code.
            let is_import_of_kept_file = old.item.kind == Kind::Import && old.change.new.is_some();
            let counts = is_substance(old) || is_import_of_kept_file;
            old.is_test() || (counts && !new_shapes.contains(&old.item.shape.fingerprint))
        }
        [None, None] => false,
    };
    pairs.iter().filter(is_edit).filter_map(|pair| of_item(pair, helpers)).collect()
}

fn of_item(&[old, new]: &Pair, helpers: &Helpers) -> Option<Edit> {
    let code = new.or(old)?;
    let asserts = |code: TestCode| !code.is_test() || helpers.asserts(code);
    // If the old form showed no assertion either, the test asserts in a way that we cannot read.
    let is_unreadable = || old.is_some_and(|old| !asserts(old));
    let texts = [(old, OLD), (new, NEW)].map(|(code, form)| Some(flush_left(code?, form)));
    let [before, after] = excerpts(texts.each_ref().map(Option::as_deref));
    Some(Edit {
        path: code.change.path.clone(),
        line: code.item.line,
        name: non_empty(&code.item.name).map(str::to_owned),
        part: if code.is_test() { Part::Test } else { Part::Support },
        before,
        after,
        asserts: is_substance(code) && new.is_some_and(|new| asserts(new) || is_unreadable()),
    })
}

fn non_empty(text: &str) -> Option<&str> {
    if text.is_empty() { None } else { Some(text) }
}

/// An item's text, without the indentation of its first line.
fn flush_left(code: TestCode, form: usize) -> String {
    let before = &code.change.texts()[form][..code.item.span.start];
    let margin = before.rsplit('\n').next().unwrap_or_default();
    let lines = code.text.lines().map(|line| line.strip_prefix(margin).unwrap_or(line));
    lines.collect::<Vec<_>>().join("\n")
}

/// Groups and imports come and go with the items that need them.
fn is_substance(code: TestCode) -> bool {
    !matches!(code.item.kind, Kind::Group | Kind::Import)
}

pub fn of_files(changes: &[Change]) -> impl Iterator<Item = Edit> {
    let is_laid_out_anew = |change: &Change| {
        let [old, new] = change.texts().map(str::split_whitespace);
        change.role == FileRole::Test && !change.is_opaque() && old.eq(new)
    };
    let edited = fixtures::changed(changes).filter(move |change| !is_laid_out_anew(change));
    edited.map(|change| {
        whole(change, if change.role == FileRole::Test { Part::Test } else { Part::Support })
    })
}

/// The edit to a test or a script that [`Change::is_disabled`].
pub fn of_mode(change: &Change) -> Edit {
    Edit {
        path: change.path.clone(),
        line: 0,
        name: None,
        part: if change.role == FileRole::Script { Part::Harness } else { Part::Support },
        before: Some("(executable)".into()),
        after: Some("(not executable)".into()),
        asserts: true,
    }
}

pub fn of_setting(change: &Change, difference: &Difference) -> Edit {
    let Some(name) = &difference.name else { return whole(change, Part::Harness) };
    let [before, after] = excerpts([non_empty(&difference.old), non_empty(&difference.new)]);
    let (path, line, name) = (change.path.clone(), difference.line, Some(name.replace('`', "")));
    Edit { path, line, name, part: Part::Harness, before, after, asserts: true }
}

fn whole(change: &Change, part: Part) -> Edit {
    let shown = |content: &Content| match &content.text {
        Some(text) => text.clone(),
        None => format!("sha256 {}", content.digest),
    };
    let texts = [&change.old, &change.new].map(|content| content.as_ref().map(shown));
    let [before, after] = excerpts(texts.each_ref().map(Option::as_deref));
    let (path, line) = (change.path.clone(), change.first_difference());
    let is_emptied =
        extension(&change.path) == "sh" && change.texts().map(can_fail) == [true, false];
    Edit {
        path,
        line,
        name: None,
        part,
        before,
        after,
        asserts: change.new.is_some() && !is_emptied,
    }
}

/// Whether a script does anything, before it exits, that could go wrong.
fn can_fail(script: &str) -> bool {
    let commands = shell::parse(script);
    let ends_well = |command: &Command| {
        command.program() == "exit" && command.operands().all(|code| code == "0")
    };
    let mut live = commands.iter().take_while(|command| !ends_well(command));
    live.any(|command| !listed("true : echo printf set", command.program()))
}

/// Both texts, cut down alike to the lines around their differences.
fn excerpts(texts: [Option<&str>; 2]) -> [Option<String>; 2] {
    let lines = texts.map(|text| Vec::from_iter(text.unwrap_or_default().lines()));
    let mut stretches = vec![[0..lines[OLD].len(), 0..lines[NEW].len()]];
    if lines.iter().any(|form| form.len() > SHORT) && lines[OLD] != lines[NEW] {
        // A regenerated fixture may differ everywhere, and an exact diff of that takes minutes.
        let deadline = Some(Instant::now() + Duration::from_secs(2));
        let diff =
            capture_diff_slices_deadline(Algorithm::Myers, &lines[OLD], &lines[NEW], deadline);
        let stretch = |group: Vec<DiffOp>| {
            let (first, last) = (group.first()?, group.last()?);
            let old = first.old_range().start..last.old_range().end;
            Some([old, first.new_range().start..last.new_range().end])
        };
        stretches = group_diff_ops(diff, CONTEXT).into_iter().filter_map(stretch).collect();
    }
    [OLD, NEW].map(|form| {
        texts[form]?;
        let (mut kept, mut next) = (Vec::new(), 0);
        for index in stretches.iter().flat_map(|stretch| stretch[form].clone()).take(MAX_LINES) {
            if index > next {
                kept.push("…".into());
            }
            kept.push(clip(lines[form][index], MAX_LINE_LENGTH));
            next = index + 1;
        }
        if next < lines[form].len() {
            kept.push("…".into());
        }
        Some(kept.join("\n"))
    })
}
