//! Holds the checker's table against what loophook has seen itself.

use super::requirement::{Claim, Requirement, RequirementState};
use super::test_id::TestId;

/// The most commas that the name of one test or file may hold.
const MAX_COMMAS: usize = 8;

/// What is known of the tests on the tree under review.
#[derive(Default)]
pub struct KnownTests {
    pub passed: Vec<String>,
    pub failed: Vec<String>,
    /// Skipped, or never run.
    pub not_run: Vec<String>,
    /// The new and changed tests among those that passed.
    pub passed_new: Vec<String>,
    /// Those that fail on the old code.
    pub shown: Vec<String>,
}

/// Why a line of the table is not believed. `report::reviewer` has the words.
#[derive(Debug, PartialEq)]
pub enum Flaw {
    NoEvidence,
    NoSuchTest(String),
    Failed(String),
    NotRun(String),
    NoSuchPath(String),
}

/// The requirement with its evidence, or what is wrong with that evidence.
pub fn verify(
    claim: &Claim,
    known: &KnownTests,
    exists: &dyn Fn(&str) -> bool,
) -> Result<Requirement, Flaw> {
    let requirement = |state, evidence| Requirement { text: claim.text.clone(), state, evidence };
    if let Some(lack) = &claim.lack {
        let evidence = if lack.is_empty() { Vec::new() } else { vec![lack.clone()] };
        return Ok(requirement(RequirementState::Missing, evidence));
    }
    let tests = split(&claim.tests, |written| known.spelling_of(written));
    let tests = tests.map_err(Flaw::NoSuchTest)?;
    for test in &tests {
        known.require_passed(test)?;
    }
    let paths = split(&claim.paths, |written| path_in(written, exists));
    let mut paths = paths.map_err(Flaw::NoSuchPath)?;
    paths.retain(|path| !path.is_empty());
    let state = if tests.iter().any(|test| known.is_shown(test)) {
        RequirementState::Shown
    } else if !tests.is_empty() {
        RequirementState::Tested
    } else if !paths.is_empty() {
        return Ok(requirement(RequirementState::Read, paths));
    } else {
        return Err(Flaw::NoEvidence);
    };
    Ok(requirement(state, tests))
}

/// Splits a list at those commas that are no part of a name, taking the longest name that
/// `recognise` knows. The error is the first entry that it does not know.
fn split(list: &str, recognise: impl Fn(&str) -> Option<String>) -> Result<Vec<String>, String> {
    let list = list.replace("` and `", "`, `").replace("`; `", "`, `").replace("\\|", "|");
    let pieces: Vec<_> = list.split(',').collect();
    let mut rest = &pieces[..];
    let mut names = Vec::new();
    while let [first, others @ ..] = rest {
        if first.trim().is_empty() {
            rest = others;
            continue;
        }
        let mut lengths = (1..=rest.len().min(MAX_COMMAS + 1)).rev();
        let found =
            lengths.find_map(|length| Some((recognise(&rest[..length].join(","))?, length)));
        let (name, length) = found.ok_or_else(|| unquoted(first).to_owned())?;
        names.push(name);
        rest = &rest[length..];
    }
    Ok(names)
}

/// Without the marks around a name, and without an "and" before the last of a list.
fn unquoted(written: &str) -> &str {
    let written = written.trim().trim_start_matches("and ").trim_end_matches('.');
    written.trim_matches(['`', '*', '"', '\'', '“', '”', ' '])
}

/// What is left of "`test_add` (new)" or "a.py - the route" without the remark.
fn without_remark(written: &str) -> Option<&str> {
    let written = written.trim().trim_end_matches('.');
    if written.ends_with(')') {
        let (name, remark) = written.rsplit_once(" (")?;
        return (remark.matches(')').count() == 1).then_some(name);
    }
    let (name, remark) = written.split_once(" — ").or(written.split_once(" - "))?;
    (!remark.contains(',')).then_some(name)
}

/// The path in `a.py:10-20`, `a.py#L3` or `a.py::add`. Empty for line numbers that stand alone.
fn path_in(written: &str, exists: &dyn Fn(&str) -> bool) -> Option<String> {
    let bare = unquoted(written);
    if !bare.is_empty()
        && bare.chars().all(|letter| letter.is_ascii_digit() || ":-–".contains(letter))
    {
        return Some(String::new());
    }
    let mut spellings = [Some(written.trim()), Some(bare), without_remark(written).map(unquoted)]
        .into_iter()
        .flatten();
    spellings.find_map(|spelling| {
        let ends = spelling.match_indices([':', '#']).map(|(at, _)| at);
        let mut cuts = ends.chain([spelling.len()]).map(|at| spelling.split_at(at));
        let (path, _) = cuts.find(|(path, place)| {
            !path.is_empty() && !place.contains(',') && exists(unquoted(path))
        })?;
        Some(unquoted(path).to_owned())
    })
}

impl KnownTests {
    /// The way to read a written name so that it is that of a known test.
    fn spelling_of(&self, written: &str) -> Option<String> {
        let spellings = [Some(written), without_remark(written)].into_iter().flatten();
        let mut spellings = spellings.map(unquoted);
        let lists = [&self.passed, &self.failed, &self.not_run];
        let found = spellings.find(|name| lists.iter().any(|tests| has(tests, name)))?;
        Some(found.to_owned())
    }

    /// A short name may mean several tests. It is taken to mean a new one if there is one, and a
    /// test with several cases has passed if none failed and one ran.
    fn require_passed(&self, name: &str) -> Result<(), Flaw> {
        let is_exactly = |tests: &[String]| tests.iter().any(|test| test == name);
        let is_apart = |failed: &String| {
            let failed = TestId::of(failed);
            self.passed_new.iter().map(|test| TestId::of(test)).any(|new| {
                new.is_called(name) && (new.file, new.groups) != (failed.file, failed.groups)
            })
        };
        let mut failures = self.failed.iter().filter(|test| TestId::of(test).is_called(name));
        if is_exactly(&self.failed) || (!is_exactly(&self.passed) && !failures.all(is_apart)) {
            return Err(Flaw::Failed(name.to_owned()));
        }
        if is_exactly(&self.not_run) || !has(&self.passed, name) {
            return Err(Flaw::NotRun(name.to_owned()));
        }
        Ok(())
    }

    fn is_shown(&self, name: &str) -> bool {
        // A trial may know a test only by its source, without the case that the checker names.
        let without_case = TestId::of(name).without_case();
        let mut whole_tests = self.shown.iter().map(|test| TestId::of(test));
        has(&self.shown, name)
            || whole_tests.any(|test| test.case.is_empty() && test.is_called(without_case))
    }
}

fn has(tests: &[String], name: &str) -> bool {
    tests.iter().any(|test| TestId::of(test).is_called(name))
}

#[cfg(test)]
mod tests {
    use super::{KnownTests, verify};
    use crate::model::requirement::Claim;

    fn verified(tests: &str, paths: &str) -> String {
        let names = |list: &str| list.split(';').map(str::to_owned).collect::<Vec<_>>();
        let known = KnownTests {
            passed: names(
                "t/a.py::Calc::test_add[1,2];t/a.py::test_mul;t/a.py::test_same;t/a.py::test_half[1];\
                 calc › adds 1, 2 | 3;m/calc TestDiv/by_zero;Calc#sub takes one away;a.ts > port > //[::1]:80/",
            ),
            failed: names("t/b.py::test_same;t/a.py::test_red;t/a.py::test_half[2]"),
            not_run: names("t/a.py::test_skipped;e2e/c.py::test_mul"),
            passed_new: names("t/a.py::test_same;t/a.py::test_half[1]"),
            shown: names("t/a.py: test_add"),
        };
        let claim = Claim { tests: tests.into(), paths: paths.into(), ..Claim::default() };
        match verify(&claim, &known, &|path| ["a.py", "(x)/b, c.md"].contains(&path)) {
            Ok(met) => format!("{}: {}", met.state, met.evidence.join(";")),
            Err(flaw) => format!("{flaw:?}"),
        }
    }

    #[test]
    fn a_test_may_be_named_as_its_source_or_its_runner_has_it() {
        for (tests, expected) in [
            ("`test_add`, and **test_mul**.", "shown: test_add;test_mul"),
            (
                "t/a.py::Calc::test_add[1,2], test_mul()",
                "shown: t/a.py::Calc::test_add[1,2];test_mul()",
            ),
            ("`test_mul` (old, unchanged)", "tested: test_mul"),
            ("\"adds 1, 2 | 3\", test_same", "tested: adds 1, 2 | 3;test_same"),
            ("a.test.js > calc > adds %i, %i | 3", "tested: a.test.js > calc > adds %i, %i | 3"),
            ("TestDiv, TestDiv/by zero", "tested: TestDiv;TestDiv/by zero"),
            ("a.ts > port > //[::1]:80/", "tested: a.ts > port > //[::1]:80/"),
            ("takes one away", "tested: takes one away"),
        ] {
            assert_eq!(verified(tests, ""), expected);
        }
    }

    #[test]
    fn a_test_that_did_not_pass_is_no_evidence() {
        for (tests, expected) in [
            ("", "NoEvidence"),
            ("test_mul, test_nope", "NoSuchTest(\"test_nope\")"),
            ("t/a.py::test_nope, t/a.py::test_mul", "NoSuchTest(\"t/a.py::test_nope\")"),
            ("t/z.py::test_mul", "NoSuchTest(\"t/z.py::test_mul\")"),
            ("Other::test_add", "NoSuchTest(\"Other::test_add\")"),
            ("test_add[9]", "NoSuchTest(\"test_add[9]\")"),
            ("test_mul[9]", "NoSuchTest(\"test_mul[9]\")"),
            ("adds", "NoSuchTest(\"adds\")"),
            ("calc", "NoSuchTest(\"calc\")"),
            ("test_red", "Failed(\"test_red\")"),
            ("test_half", "Failed(\"test_half\")"),
            ("t/b.py::test_same", "Failed(\"t/b.py::test_same\")"),
            ("test_skipped", "NotRun(\"test_skipped\")"),
            ("e2e/c.py::test_mul", "NotRun(\"e2e/c.py::test_mul\")"),
        ] {
            assert_eq!(verified(tests, ""), expected);
        }
    }

    #[test]
    fn a_path_must_exist_whatever_follows_it() {
        for (paths, expected) in [
            ("`a.py:3-9`, 12, (x)/b, c.md", "read: a.py;(x)/b, c.md"),
            ("a.py (add, sub)", "read: a.py"),
            ("a.py:3, z.py", "NoSuchPath(\"z.py\")"),
            ("12", "NoEvidence"),
        ] {
            assert_eq!(verified("", paths), expected);
        }
    }
}
