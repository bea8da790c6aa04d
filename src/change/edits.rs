//! The changes to tests and harness, listed for a person.

use std::collections::HashSet;

use super::file::{Change, NEW, OLD};
use super::fixtures;
use super::harness::lens::Difference;
use super::roles::Role;
use super::suite::helpers::Helpers;
use super::suite::pairing::{Pair, Spot};
use super::words::{extension, listed};
use crate::model::edit::{Edit, Part};
use crate::syntax::shell::{self, Command};
use crate::syntax::source::Kind;
use crate::syntax::text::clip;

const MAX_LINES: usize = 40;
const MAX_LINE_LENGTH: usize = 200;

/// The unchanged lines that are shown before the first change in a long text.
const CONTEXT: usize = 5;

pub fn of_items(pairs: &[Pair], helpers: &Helpers) -> Vec<Edit> {
    // What a test needs follows it when it moves: in copies, or not at all if it is there already.
    let shapes = |form: usize| -> HashSet<_> {
        pairs.iter().filter_map(|pair| pair[form]).map(|it| it.item.shape.fingerprint).collect()
    };
    let [old_shapes, new_shapes] = [OLD, NEW].map(shapes);
    let is_edit = |pair: &&Pair| match **pair {
        [Some(old), Some(new)] => {
            old.item.shape != new.item.shape || old.is_test() && old.item.name != new.item.name
        }
        [None, Some(it)] => {
            it.is_test() || is_substance(it) && !old_shapes.contains(&it.item.shape.fingerprint)
        }
        [Some(it), None] => {
            // Old tests that stay can be led to other code by their imports.
            let counts =
                is_substance(it) || it.item.kind == Kind::Import && it.change.new.is_some();
            it.is_test() || counts && !new_shapes.contains(&it.item.shape.fingerprint)
        }
        [None, None] => false,
    };
    let edit = |&[old, new]: &Pair| {
        let spot = new.or(old)?;
        let asserts = |spot: Spot| !spot.is_test() || helpers.asserts(spot.item);
        let texts = [(old, OLD), (new, NEW)].map(|(spot, form)| Some(flush_left(spot?, form)));
        let [before, after] = excerpts(texts.each_ref().map(Option::as_deref));
        Some(Edit {
            path: spot.change.path.clone(),
            line: spot.item.line,
            name: Some(spot.item.name.clone()).filter(|name| !name.is_empty()),
            part: if spot.is_test() { Part::Test } else { Part::Support },
            before,
            after,
            // If no assertion was seen in the old form either, it has a way that we cannot read.
            asserts: is_substance(spot)
                && new.is_some_and(|new| asserts(new) || old.is_some_and(|old| !asserts(old))),
        })
    };
    pairs.iter().filter(is_edit).filter_map(edit).collect()
}

/// An item's text, without the indentation of its first line.
fn flush_left(spot: Spot, form: usize) -> String {
    let before = &spot.change.texts()[form][..spot.item.span.start];
    let margin = before.rsplit('\n').next().unwrap_or_default();
    let lines = spot.text.lines().map(|line| line.strip_prefix(margin).unwrap_or(line));
    lines.collect::<Vec<_>>().join("\n")
}

/// Groups and imports come and go with the items that need them.
fn is_substance(spot: Spot) -> bool {
    !matches!(spot.item.kind, Kind::Group | Kind::Import)
}

pub fn of_files(changes: &[Change]) -> impl Iterator<Item = Edit> {
    let is_laid_out_anew = |change: &Change| {
        let [old, new] = change.texts().map(str::split_whitespace);
        change.role == Role::Test && !change.is_opaque() && old.eq(new)
    };
    let edited = fixtures::changed(changes).filter(move |change| !is_laid_out_anew(change));
    edited.map(|it| whole(it, if it.role == Role::Test { Part::Test } else { Part::Support }))
}

/// The edit to a test or a script that [`Change::is_disabled`].
pub fn of_mode(change: &Change) -> Edit {
    Edit {
        path: change.path.clone(),
        line: 0,
        name: None,
        part: if change.role == Role::Script { Part::Harness } else { Part::Support },
        before: Some("(executable)".into()),
        after: Some("(not executable)".into()),
        asserts: true,
    }
}

pub fn of_setting(change: &Change, difference: &Difference) -> Edit {
    let Some(name) = &difference.name else { return whole(change, Part::Harness) };
    let values =
        [&difference.old, &difference.new].map(|it| Some(&**it).filter(|it| !it.is_empty()));
    let [before, after] = excerpts(values);
    let (path, line, name) = (change.path.clone(), difference.line, Some(name.replace('`', "")));
    Edit { path, line, name, part: Part::Harness, before, after, asserts: true }
}

fn whole(change: &Change, part: Part) -> Edit {
    let texts = [&change.old, &change.new].map(|content| {
        content
            .as_ref()
            .map(|it| it.text.clone().unwrap_or_else(|| format!("sha256 {}", it.digest)))
    });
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
    let ends_well = |it: &Command| it.program() == "exit" && it.operands().all(|code| code == "0");
    let mut live = commands.iter().take_while(|command| !ends_well(command));
    live.any(|command| !listed("true : echo printf set", command.program()))
}

/// Both texts, cut down alike to the lines around their first difference.
fn excerpts(texts: [Option<&str>; 2]) -> [Option<String>; 2] {
    let [old, new] = texts.map(|text| text.unwrap_or_default().lines());
    let is_long = old.clone().count().max(new.clone().count()) > MAX_LINES;
    let same = old.zip(new).take_while(|(old, new)| old == new).count();
    let start = if is_long { same.saturating_sub(CONTEXT) } else { 0 };
    texts.map(|text| {
        let mut rest = text?.lines().skip(start).map(|line| clip(line, MAX_LINE_LENGTH));
        let mut lines = Vec::from_iter((start > 0).then(|| "…".into()));
        lines.extend(rest.by_ref().take(MAX_LINES));
        lines.extend(rest.next().map(|_| "…".into()));
        Some(lines.join("\n"))
    })
}
