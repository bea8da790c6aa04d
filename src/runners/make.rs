//! The test and lint targets of a Makefile.

use super::project::{Detected, Detector, Ecosystem, Nested, Project, found};
use crate::model::definition::Detect;
use crate::syntax::text::listed;

pub const DETECTOR: Detector = Detector { ecosystem: Ecosystem::Tasks, find: detect, covers };

pub const CHECK_TARGET: Detector =
    Detector { ecosystem: Ecosystem::Tasks, find: check_target, covers };

fn detect(project: &Project, kind: Detect) -> Option<Detected> {
    if kind == Detect::Lint {
        return target(project, &["lint"]);
    }
    let runs_tests = |check: &Detected| check_names_tests(&project.text(&check.from));
    target(project, &["test", "tests"]).or_else(|| check_target(project, kind).filter(runs_tests))
}

/// Outside Autotools, `check` is as often a linter.
fn check_target(project: &Project, kind: Detect) -> Option<Detected> {
    match kind {
        Detect::Test => target(project, &["check"]),
        Detect::Lint => None,
    }
}

/// A Makefile or a justfile is taken to run every folder that it names.
pub fn covers(nested: &Nested) -> bool {
    let top = nested.path.iter().next();
    top.is_some_and(|top| nested.outer.mentions(nested.outer_manifest, top.as_ref()))
}

fn check_names_tests(makefile: &str) -> bool {
    let is_head =
        |line: &str| rule_head(line).is_some_and(|mut head| head.any(|name| name == "check"));
    let mut lines = makefile.lines().skip_while(|line| !is_head(line));
    let rule = lines.next().into_iter().chain(lines.take_while(|line| line.starts_with('\t')));
    let mut words = rule.flat_map(str::split_whitespace);
    words.any(|word| word.ends_with("test") || listed("jest mocha rspec phpunit", word))
}

fn target(project: &Project, names: &[&str]) -> Option<Detected> {
    let present = project.names("", |name| name.to_lowercase().ends_with("makefile"));
    let mut by_rank = ["GNUmakefile", "makefile", "Makefile"].into_iter();
    let file = by_rank.find(|file| present.iter().any(|name| name == file))?;
    let text = project.text(file);
    // The `test` target that CMake writes runs the old binaries without compiling them again.
    if text.starts_with("# CMAKE generated file") {
        return None;
    }
    let rules = || text.lines().filter_map(rule_head);
    let name = names.iter().find(|name| rules().flatten().any(|target| target == **name))?;
    found(format!("make {name}"), file)
}

/// The words before the colon of a make rule or a just recipe.
pub fn rule_head(line: &str) -> Option<std::str::SplitWhitespace<'_>> {
    let (head, rest) = line.split_once(':')?;
    let assigns = rest.trim_start_matches(':').starts_with('=')
        || head
            .split_whitespace()
            .nth(1)
            .is_some_and(|word| word.find('=').is_some_and(|at| at < 2))
        || head.split_whitespace().next()?.contains('=');
    (!assigns && !line.starts_with(['\t', ' ', '#'])).then(|| head.split_whitespace())
}
