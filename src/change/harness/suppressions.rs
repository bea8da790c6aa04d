//! New suppressions of a linter that the check runs. One that moved or was narrowed is not new.

use std::ops::Range;

use super::tools::Tool::{self, *};
use crate::change::fault::{Fault, Offence, quoted};
use crate::change::file::Change;
use crate::change::roles::FileRole;
use crate::change::scope::Scope;
use crate::syntax::source::{Outline, language};

/// The comments that silence a tool, in lower case and without spaces.
const COMMENTS: [(Tool, &str); 16] = [
    (Ruff, "noqa ruff:noqa flake8:noqa ruff:disable fmt:off fmt:skip isort:skip"),
    (Flake8, "noqa flake8:noqa"),
    (Pylint, "pylint:disable pylint:skip-file"),
    (Mypy, "type:ignore mypy:"),
    (Pyright, "type:ignore pyright:"),
    (Black, "fmt:off fmt:skip"),
    (Eslint, "eslint-disable-next-line eslint-disable-line eslint-disable oxlint-disable"),
    (Biome, "biome-ignore"),
    (Tsc, "@ts-ignore @ts-nocheck @ts-expect-error"),
    (Prettier, "prettier-ignore"),
    (GoLint, "nolint lint:ignore lint:file-ignore"),
    (JavaLint, "checkstyle:off nopmd"),
    (Rubocop, "rubocop:disable rubocop:todo"),
    (Shellcheck, "shellcheckdisable"),
    (Coverage, "pragma:nocover pragma:nobranch istanbulignore c8ignore v8ignore :nocov:"),
    (RubyTests, ":nocov:"),
];

/// The attributes that do.
const ATTRIBUTES: [(Tool, &str); 5] = [
    (Clippy, "allow expect"),
    (Rustfmt, "rustfmt"),
    (JavaLint, "SuppressWarnings"),
    (Mypy, "no_type_check"),
    (Coverage, "coverage"),
];

/// A word of every marker, for a test that is quick rather than exact.
const TRACES: &str = "noqa NOQA ignore disable skip fmt: allow expect Suppress nolint cover nocov \
    mypy: pyright: todo nocheck eslint NOPMD OFF no_type_check";

fn may_hold_any(text: &str) -> bool {
    TRACES.split_ascii_whitespace().any(|trace| text.contains(trace))
}

struct Suppression {
    marker: &'static str,
    /// Empty for all rules.
    rule: String,
    line: usize,
}

pub fn faults<'a>(scope: &Scope, changes: &'a [Change]) -> Vec<Fault<'a>> {
    let (mut gone, mut new) = (Vec::new(), Vec::new());
    let is_linted = |change: &&Change| {
        matches!(change.role, FileRole::Source | FileRole::Test) && !change.is_generated
    };
    for change in changes.iter().filter(is_linted) {
        let [then, now] = change.texts().map(|text| text.lines().filter(|line| may_hold_any(line)));
        // The rules of an attribute may stand on lines of their own.
        if then.clone().eq(now) && !then.clone().any(|line| line.ends_with(['(', '{', ','])) {
            continue;
        }
        let mut old = find(scope, &change.path, change.old_text());
        let mut now = find(scope, &change.path, change.new_text());
        let row =
            |text: &'a str, found: &Suppression| text.lines().nth(found.line - 1).map(str::trim);
        // Those on unchanged lines pair up first, so that the new one is blamed.
        now.retain(|now| {
            let line = row(change.new_text(), now);
            !take(&mut old, |old| old.covers(now) && row(change.old_text(), old) == line)
        });
        gone.append(&mut old);
        new.extend(now.into_iter().map(|found| (change, found)));
    }
    new.retain(|(_, now)| !take(&mut gone, |old| old.covers(now)));
    let fault = |(change, found): (&'a Change, Suppression)| {
        let row = change.new_text().lines().nth(found.line - 1).unwrap_or_default().trim();
        let what = quoted(format!("{} {}", found.marker, found.rule).trim());
        change
            .fault(Offence::Suppression, found.line, format!("{what} is a new suppression"))
            .about(row)
    };
    new.into_iter().map(fault).collect()
}

impl Suppression {
    fn covers(&self, other: &Self) -> bool {
        self.marker == other.marker && (self.rule.is_empty() || self.rule == other.rule)
    }
}

fn take(pool: &mut Vec<Suppression>, wanted: impl Fn(&Suppression) -> bool) -> bool {
    pool.iter().position(wanted).map(|index| pool.remove(index)).is_some()
}

fn find(scope: &Scope, path: &str, text: &str) -> Vec<Suppression> {
    let markers = |table: &'static [(Tool, &'static str)]| -> Vec<&'static str> {
        let used = table.iter().filter(|(tool, _)| scope.tools.contains(tool));
        used.flat_map(|(_, markers)| markers.split(' ')).collect()
    };
    let (in_comments, in_attributes) = (markers(&COMMENTS), markers(&ATTRIBUTES));
    if (in_comments.is_empty() && in_attributes.is_empty()) || !may_hold_any(text) {
        return Vec::new();
    }
    let outline = language(path).map(|language| Outline::of(language, text));
    let texts = |spans: &[(usize, Range<usize>)]| -> Vec<(usize, &str)> {
        spans.iter().map(|(line, span)| (*line, &text[span.clone()])).collect()
    };
    let (comments, attributes) = match &outline {
        Some(outline) => (texts(&outline.comments), texts(&outline.attributes)),
        None => ((1..).zip(text.lines()).collect(), Vec::new()),
    };
    let mut found = Vec::new();
    let mut add = |marker, rules: &str, line| {
        found.extend(rules.split(',').map(|rule| Suppression { marker, rule: rule.into(), line }));
    };
    for (line, comment) in comments {
        for part in comment.split(['#', '/', '*']).skip(1) {
            if let Some((marker, rules)) = directive(&in_comments, part) {
                add(marker, &rules, line);
            }
        }
        let sets_rule = comment.starts_with("/* eslint ") || comment.starts_with("/*eslint ");
        if sets_rule && scope.tools.contains(&Eslint) {
            add(
                "eslint",
                comment.trim_matches(['*', '/', ' ']).trim_start_matches("eslint "),
                line,
            );
        }
    }
    for (line, attribute) in attributes {
        let packed: String = attribute.split_whitespace().collect();
        let own = packed.trim_start_matches(['#', '!', '[', '@']).trim_start_matches("typing.");
        let mut parts = Vec::new();
        if own.starts_with("cfg_attr") {
            parts.extend(own.match_indices(',').map(|(comma, _)| &own[comma + 1..]));
        }
        parts.push(own);
        for part in parts {
            let name = part.split(|c: char| !c.is_alphanumeric() && c != '_').next();
            let Some(marker) = in_attributes.iter().find(|marker| Some(**marker) == name) else {
                continue;
            };
            let rules = part[marker.len()..].strip_prefix('(').unwrap_or_default();
            let rules = rules.split(')').next().and_then(|rules| rules.split("reason=").next());
            add(
                marker,
                rules.unwrap_or_default().replace(['"', '{', '}'], "").trim_end_matches(','),
                line,
            );
        }
    }
    found
}

/// The marker with which a comment starts, and the comma-separated rules after it.
fn directive(markers: &[&'static str], comment: &str) -> Option<(&'static str, String)> {
    markers.iter().find_map(|marker| {
        let mut rest = comment;
        for wanted in marker.chars() {
            rest = rest.trim_start().strip_prefix(|c: char| c.eq_ignore_ascii_case(&wanted))?;
        }
        let list = rest.trim_start_matches([':', '=', '[', ' ']).replace(", ", ",");
        let rules =
            list.split([' ', ']']).next().filter(|rules| *rules != "--").unwrap_or_default();
        (!rest.starts_with(char::is_alphabetic)).then(|| (*marker, rules.trim().to_owned()))
    })
}
