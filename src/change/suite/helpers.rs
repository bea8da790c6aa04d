//! Whether a test asserts anything, by itself or through a helper.

use std::cell::OnceCell;
use std::collections::HashSet;

use super::pairing::TestCode;
use crate::change::base::Base;
use crate::change::file::{Change, NEW};
use crate::change::roles::{self, FileRole};
use crate::change::scope::Scope;
use crate::syntax::source::{Kind, Outline, language};
use crate::syntax::text::listed;

/// How many helpers may lie between a test and its assertion.
const MAX_CALLS: usize = 4;

pub struct Helpers<'a> {
    scope: &'a Scope,
    base: &'a Base<'a>,
    changes: &'a [Change],
    asserting: OnceCell<HashSet<String>>,
}

impl<'a> Helpers<'a> {
    pub fn new(scope: &'a Scope, base: &'a Base<'a>, changes: &'a [Change]) -> Self {
        Self { scope, base, changes, asserting: OnceCell::new() }
    }

    pub fn asserts(&self, TestCode { item: test, outline, .. }: TestCode) -> bool {
        if test.shape.is_disabled() {
            return false;
        }
        // A program's `main` gives its verdict by what it returns.
        let decides = |word| test.name == "main" && listed("if == != ! < > <= >=", word);
        let is_helper = |word| self.asserting.get_or_init(|| self.find()).contains(word);
        test.kind == Kind::Example
            || outline.asserts(test)
            || test.shape.words().any(|word| decides(word) || is_helper(word))
    }

    /// The names of the helpers that assert. Reading them all is slow, so it happens only once a
    /// test seems to assert nothing.
    fn find(&self) -> HashSet<String> {
        let is_shared = |path: &str| {
            language(path).is_some()
                && self.scope.role(path) == FileRole::Test
                && !roles::holds_tests(path)
        };
        let outline = |(path, text): (&str, String)| Some(Outline::of(language(path)?, &text));
        let shared: Vec<_> = self.base.texts(is_shared).into_iter().filter_map(outline).collect();
        let changed = self.changes.iter().flat_map(|change| TestCode::all(change, NEW));
        let mut rest: Vec<_> = changed.map(|code| (code.outline, code.item)).collect();
        for outline in &shared {
            rest.extend(outline.items.iter().map(|item| (outline, item)));
        }
        // A test named `Calc.add` cannot be called, so a call of `add` asserts nothing.
        rest.retain(|(_, item)| match item.kind {
            Kind::Test => !item.name.contains('.'),
            kind => matches!(kind, Kind::Function | Kind::Value),
        });
        let mut names = HashSet::new();
        for _ in 0..MAX_CALLS {
            rest.retain(|(outline, item)| {
                let asserts =
                    outline.asserts(item) || item.shape.words().any(|word| names.contains(word));
                if asserts {
                    names.extend(item.name.rsplit('.').next().map(str::to_owned));
                }
                !asserts
            });
        }
        names
    }
}
