//! What there is to know of a language. Lists are space-separated, and `*` matches anything.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use tree_sitter::{Parser, Query, Tree};

use super::macros;
use super::probing::Probing;

pub struct Language {
    pub extensions: &'static str,
    pub(super) grammar: fn() -> tree_sitter::Language,
    /// Its captures are:
    ///
    /// - `test`, `group`, `import`, `function` and `value`, each with a `name`. The first of them
    ///   that fits a node wins.
    /// - `body` for the block of a group.
    /// - `attribute` for what belongs to the next item, `attribute.test` if it makes that a test,
    ///   `attribute.inline` if it makes it test code, and `annotation` for one that stands apart.
    /// - `comment`, and `doc` for one that may not outlive the next item.
    /// - `list` for statements or table rows, `noise` for what never changes a result, and
    ///   `verbatim` for code in which comments do.
    /// - `disabled` for a test that does not run or count, and `assertion` for a name that checks a
    ///   result in this file.
    pub(super) query: &'static [&'static str],
    /// A second query, for what code does beyond itself. Its captures are:
    ///
    /// - `own` for the names that the code makes, with the `source` of their value if there is one.
    /// - `target` for what is assigned to, and for whatever else changes a shared name.
    /// - `call` for what is called where the result is dropped or the file is loading, and
    ///   `failing` for a construct whose calls are expected to fail.
    pub(super) effects: Option<&'static str>,
    pub probing: Probing,
    pub examples: Option<Examples>,
    /// Its tests are declared by macros, which must be masked for the parser.
    pub has_macros: bool,
    /// The files that hold tests, wherever they lie, without their extension.
    pub test_files: &'static str,
    /// The files that a runner loads for every test, without their extension.
    pub setup_files: &'static str,
    /// How a line starts that may open test code.
    pub traces: &'static [&'static str],
    /// The words that prove a test to be one, whatever its file is called.
    pub evidence: &'static str,
    /// The words by which code runs around tests that never mention it.
    pub hooks: &'static str,
    /// The words that keep a test from running, or from counting.
    pub skips: &'static str,
    /// The words that replace code, end the process or keep other tests from running.
    pub meddling: &'static str,
}

/// The examples in documentation that a runner runs as tests.
pub struct Examples {
    /// Each example's place, and its code without the prose.
    pub find: fn(&str) -> Vec<DocTest>,
    /// An example as an item that can stand at the end of a file.
    pub alone: fn(&str) -> String,
    /// An example as it must be written to stand in the place of the second one.
    pub in_place_of: fn(&str, &str) -> String,
    /// Whether the runner runs them without being asked.
    pub run_unasked: bool,
}

impl Language {
    /// The row that the others fill in.
    pub(super) const fn new(
        extensions: &'static str,
        grammar: fn() -> tree_sitter::Language,
        query: &'static [&'static str],
    ) -> Self {
        Self {
            extensions,
            grammar,
            query,
            effects: None,
            probing: Probing::DEFAULT,
            examples: None,
            has_macros: false,
            test_files: "",
            setup_files: "",
            traces: &[],
            evidence: "",
            hooks: "",
            skips: "",
            meddling: "",
        }
    }

    pub(super) fn parse(&self, text: &str) -> Option<Tree> {
        let mut parser = Parser::new();
        parser.set_language(&(self.grammar)()).ok()?;
        if self.has_macros {
            parser.parse(macros::masked(text), None)
        } else {
            parser.parse(text, None)
        }
    }

    /// Compiling a query costs far more than reading a file, so each is compiled once, on first use.
    pub(super) fn compiled(&self, query: &'static [&'static str]) -> Option<Arc<Query>> {
        type Key = (&'static str, &'static [&'static str]);
        static QUERIES: Mutex<BTreeMap<Key, Arc<Query>>> = Mutex::new(BTreeMap::new());
        let mut queries = QUERIES.lock().ok()?;
        if let Some(known) = queries.get(&(self.extensions, query)) {
            return Some(known.clone());
        }
        let compiled = Query::new(&(self.grammar)(), &query.concat());
        debug_assert!(compiled.is_ok(), "{}: {:?}", self.extensions, compiled.as_ref().err());
        let compiled = Arc::new(compiled.ok()?);
        queries.insert((self.extensions, query), compiled.clone());
        Some(compiled)
    }

    /// Whether the grammar finds no error in the text.
    pub fn accepts(&self, text: &str) -> bool {
        self.parse(text).is_some_and(|tree| !tree.root_node().has_error())
    }

    /// The text from the first line that may open test code, by a look that needs no parser.
    pub fn tail_with_tests<'a>(&self, text: &'a str) -> &'a str {
        if self.has_macros {
            return macros::first_block(text).map_or("", |start| &text[start..]);
        }
        let is_trace =
            |line: &str| self.traces.iter().any(|trace| line.trim_start().starts_with(trace));
        lines(text).find(|(_, line)| is_trace(line)).map_or("", |(start, _)| &text[start..])
    }
}

/// Each line with its line end, and where it starts.
pub(super) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some((*end - line.len(), line))
    })
}

/// Where a doc test stands, and its name.
pub type DocTest = (Range<usize>, String);
