//! The tests that are most likely to run some changed functions, going by the names in them.

use std::collections::HashSet;

use super::choice::TestFile;
use super::diff::Diff;
use super::roles::{self, FileRole};
use super::words::{file_name, folder, listed, own_name, stem};
use crate::model::protection::Spot;
use crate::syntax::source::{Kind, Outline, OutlineItem, language};
use crate::syntax::text::has_word;

/// Such a file is imported by the name of its folder.
const FOLDER_MODULES: &str = "__init__ index mod";

#[derive(Default)]
pub struct Nearby {
    /// The present files of tests that name one of the functions or its module, or have changed.
    pub files: Vec<TestFile>,
    /// The functions that some test code names.
    named: HashSet<String>,
}

impl Nearby {
    pub fn names(&self, function: &Spot) -> bool {
        self.named.contains(own_name(&function.name))
    }

    fn consider(&mut self, path: &str, text: &str, role: FileRole, is_changed: bool, of: &[&Spot]) {
        let is_named = |function: &Spot| has_word(text, own_name(&function.name));
        let is_near = |function: &&Spot| is_named(function) || has_word(text, module(function));
        if !is_changed && !of.iter().any(is_near) {
            return;
        }
        let outline = language(path).map(|language| Outline::of(language, text));
        let items = outline.map(|outline| outline.items).unwrap_or_default();
        let is_test = |item: &&OutlineItem| matches!(item.kind, Kind::Test | Kind::Example);
        // In a source file only the inline tests count, since it names its own functions anyway.
        let inline = items.iter().filter(|item| item.is_test_code || is_test(item));
        let test_code: Vec<_> = match role {
            FileRole::Test => vec![text],
            _ => inline.map(|item| &text[item.span.clone()]).collect(),
        };
        for function in of {
            if test_code.iter().any(|code| has_word(code, own_name(&function.name))) {
                self.named.insert(own_name(&function.name).to_owned());
            }
        }
        let tests: Vec<_> = items.iter().filter(is_test).map(|item| item.name.clone()).collect();
        if !tests.is_empty() && !roles::is_setup(path) {
            self.files.push(TestFile { path: path.to_owned(), tests });
        }
    }
}

impl Diff<'_> {
    pub fn tests_near(&self, functions: &[&Spot]) -> Nearby {
        let mut nearby = Nearby::default();
        let is_unchanged_test =
            |path: &str| self.scope.role(path) == FileRole::Test && self.change_to(path).is_none();
        for (path, text) in self.base.texts(is_unchanged_test) {
            nearby.consider(path, &text, FileRole::Test, false, functions);
        }
        for change in &self.changes {
            if matches!(change.role, FileRole::Test | FileRole::Source) && !change.is_generated {
                nearby.consider(&change.path, change.new_text(), change.role, true, functions);
            }
        }
        nearby
    }
}

fn module(function: &Spot) -> &str {
    let (own, folder) = (stem(&function.path), folder(&function.path));
    if listed(FOLDER_MODULES, own) && !folder.is_empty() { file_name(folder) } else { own }
}
