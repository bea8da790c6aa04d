//! Finding in the source the tests that the checker's table may name.

use anyhow::Result;

use super::inspect;
use crate::model::pass::Pass;
use crate::model::requirement::Claim;
use crate::model::test_id::TestId;
use crate::store::runs::Run;
use crate::syntax::source::{self, Kind, Outline, OutlineItem};
use crate::syntax::text::{has_word, identifiers, matches};
use crate::sys::files::TextFile;
use crate::sys::names;

/// Source files for which we have no grammar.
const OTHER_LANGUAGES: &str = "*.bats *.clj *.cs *.dart *.erl *.exs *.fs *.groovy *.hs *.kt *.lua \
    *.php *.pl *.scala *.sh *.swift *.t *.vb *.zig";

pub struct SourceTest {
    pub path: String,
    pub name: String,
    /// As a runner might print it.
    full_name: String,
    /// The cases that the table names, and whose words stand in the test's file.
    cases: Vec<String>,
    pub may_skip: bool,
}

impl SourceTest {
    /// Its own name and those of its cases, as a runner might print them.
    pub fn printed_names(&self) -> Vec<String> {
        let cases = self.cases.iter().map(|case| format!("{}[{case}]", self.full_name));
        cases.chain([self.full_name.clone()]).collect()
    }

    /// Whether it is among these tests, which go by a runner's names.
    pub fn is_among(&self, tests: &[String]) -> bool {
        tests.iter().any(|test| TestId::of(test).is(&self.path, &self.name))
    }
}

/// The tests in those files of the project that mention a name from the table.
pub fn mentioned_in(run: &Run, pass: &Pass, claims: &[Claim]) -> Result<Vec<SourceTest>> {
    let arming = &run.record.arming;
    let Some((snapshots, tree)) = arming.snapshots.as_ref().zip(pass.tree_after()) else {
        return Ok(Vec::new());
    };
    let written = claims.iter().flat_map(|claim| claim.tests.split(','));
    let written: Vec<_> = written.map(|name| name.trim_matches(['`', '"', '*', ' '])).collect();
    let words: Vec<_> = written.iter().flat_map(|name| identifiers(name)).collect();
    let mut tests = Vec::new();
    for path in inspect::entries_of(snapshots, &arming.root, tree)?.into_keys() {
        let (file, language) = (arming.root.join(names::path(&path)), source::language(&path));
        let is_named_for_tests = matches("*test* *spec* *.bats *.t", &path.to_lowercase());
        let is_other_test = is_named_for_tests && matches(OTHER_LANGUAGES, &path);
        if !(is_other_test || language.is_some()) || !file.is_file() {
            continue;
        }
        let text = TextFile::read(&file).map(|file| file.text).unwrap_or_default();
        match language {
            Some(language) if words.iter().any(|word| text.contains(word)) => {
                if is_named_for_tests || !language.tail_with_tests(&text).is_empty() {
                    tests.extend(outlined(&path, language, &text, &cases_in(claims, &text)));
                }
            }
            Some(_) => {}
            None => tests.extend(mentioned(&path, &text, &written)),
        }
    }
    Ok(tests)
}

/// The parameters and subtests in the table that a test in this text may have.
fn cases_in(claims: &[Claim], text: &str) -> Vec<String> {
    let mut cases = Vec::new();
    for Claim { tests, .. } in claims {
        let in_brackets = tests.split('[').skip(1).filter_map(|rest| Some(rest.split_once(']')?.0));
        let subtests = tests.split(',').map(|name| TestId::of(name.trim_matches(['`', ' '])).case);
        cases.extend(in_brackets.chain(subtests).map(str::to_owned));
    }
    cases.retain(|case| {
        let mut words = case.split(|letter: char| !letter.is_alphanumeric());
        !case.is_empty() && words.all(|word| text.contains(word))
    });
    cases
}

fn outlined(
    path: &str,
    language: &source::Language,
    text: &str,
    cases: &[String],
) -> Vec<SourceTest> {
    let outline = Outline::of(language, text);
    let skips = |item: &OutlineItem| item.shape.words().any(|word| matches(language.skips, word));
    let is_whole_file_skipped = outline.items.iter().any(|item| {
        item.parent.is_none() && matches!(item.kind, Kind::Value | Kind::Other) && skips(item)
    });
    let mut tests = Vec::new();
    for item in outline.items.iter().filter(|item| item.kind == Kind::Test) {
        let mut parts: Vec<_> = outline.around(item).map(|group| group.name.as_str()).collect();
        parts.push(path);
        parts.reverse();
        parts.push(&item.name);
        tests.push(SourceTest {
            path: path.to_owned(),
            name: item.name.clone(),
            full_name: parts.join("::"),
            cases: cases.to_vec(),
            may_skip: is_whole_file_skipped || skips(item) || outline.around(item).any(skips),
        });
    }
    tests
}

/// Without a grammar, a test is the file itself or a name that stands in it.
fn mentioned(path: &str, text: &str, written: &[&str]) -> Vec<SourceTest> {
    let mut tests = Vec::new();
    for &written in written {
        let name = TestId::of(written).name;
        let full_name = if written == path {
            path.to_owned()
        } else if name.len() > 3 && has_word(text, name) {
            format!("{path}::{name}")
        } else {
            continue;
        };
        let (path, name) = (path.to_owned(), name.to_owned());
        tests.push(SourceTest { path, name, full_name, cases: Vec::new(), may_skip: false });
    }
    tests
}
