//! From the tests of a run to the edits that wrote them, in time that grows with their number.

use std::collections::HashMap;

use super::edit::Edit;
use super::table::{Table, TestOutcome};
use super::test_id::{self, TestId};

/// Some edits, each filed under the rarest word of its name.
pub struct Sources<'a> {
    pub edits: Vec<&'a Edit>,
    by_word: HashMap<&'a str, Vec<usize>>,
    /// Those with no whole word to go by. They are compared with every test.
    unfiled: Vec<usize>,
}

impl<'a> Sources<'a> {
    pub fn of(edits: &'a [Edit], is_wanted: impl Fn(&Edit) -> bool) -> Self {
        let edits: Vec<_> = edits.iter().filter(|edit| is_wanted(edit)).collect();
        let mut frequency: HashMap<&str, usize> = HashMap::new();
        for word in edits.iter().flat_map(|edit| printed_words(edit)) {
            *frequency.entry(word).or_default() += 1;
        }
        let mut sources = Self { edits, by_word: HashMap::new(), unfiled: Vec::new() };
        for (index, edit) in sources.edits.iter().enumerate() {
            match printed_words(edit).into_iter().min_by_key(|word| frequency[word]) {
                Some(word) => sources.by_word.entry(word).or_default().push(index),
                None => sources.unfiled.push(index),
            }
        }
        sources
    }

    /// The edits to the test that a runner prints so.
    pub fn behind(&self, test: &str) -> Vec<&'a Edit> {
        self.indices(test).into_iter().map(|index| self.edits[index]).collect()
    }

    pub fn has(&self, test: &str) -> bool {
        !self.indices(test).is_empty()
    }

    /// What a run says of each edit, in their order. Of a test's cases the worst counts.
    pub fn outcomes(&self, table: &Table) -> Vec<TestOutcome> {
        let mut outcomes = vec![TestOutcome::NotRun; self.edits.len()];
        for (test, outcome) in table.rows() {
            for index in self.indices(test) {
                outcomes[index] = outcome.max(outcomes[index]);
            }
        }
        outcomes
    }

    fn indices(&self, test: &str) -> Vec<usize> {
        let filed = words(test).filter_map(|word| self.by_word.get(word)).flatten();
        let mut indices: Vec<_> = filed.chain(&self.unfiled).copied().collect();
        indices.sort_unstable();
        indices.dedup();
        let id = TestId::of(test);
        indices.retain(|index| self.edits[*index].is_of(&id));
        indices
    }
}

/// The words of an edit's name that a runner is sure to print whole.
fn printed_words(edit: &Edit) -> Vec<&str> {
    let name = edit.name.as_deref().unwrap_or_default();
    match test_id::fixed_start(name) {
        Some(start) => words(start.trim_end_matches(char::is_alphanumeric)).collect(),
        None => words(name).collect(),
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty())
}
