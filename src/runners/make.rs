//! The test, lint and type targets of a Makefile.

use super::project::{Detected, Detector, Ecosystem, Nested, Project, found};
use super::rewriting::{checks_types, rewrites_files};
use crate::model::definition::Detect;
use crate::syntax::text::listed;

pub const DETECTOR: Detector = Detector { ecosystem: Ecosystem::Tasks, find: detect, covers };

pub const CHECK_TARGET: Detector =
    Detector { ecosystem: Ecosystem::Tasks, find: check_target, covers };

fn detect(project: &Project, kind: Detect) -> Option<Detected> {
    if kind != Detect::Test {
        return target(project, static_targets(kind), kind);
    }
    let runs_tests = |check: &Detected| check_names_tests(&project.text(&check.from));
    let test = target(project, &["test", "tests"], kind);
    test.or_else(|| check_target(project, kind).filter(runs_tests))
}

/// Outside Autotools, `check` is as often a linter.
fn check_target(project: &Project, kind: Detect) -> Option<Detected> {
    if kind == Detect::Test { target(project, &["check"], kind) } else { None }
}

/// The usual names of a target or a recipe that lints, or that checks types.
pub fn static_targets(kind: Detect) -> &'static [&'static str] {
    if kind == Detect::Lint {
        &["lint", "lint-check", "check-lint", "flake8"]
    } else {
        &["typecheck", "type-check", "check-types", "mypy", "pyright", "types", "typing"]
    }
}

/// Whether the rule of this name can serve as a check of this kind.
pub fn is_fit(text: &str, name: &str, kind: Detect) -> bool {
    if kind == Detect::Test {
        return true;
    }
    let recipe = recipe(text, name);
    let is_vague = ["types", "typing"].contains(&name);
    !rewrites_files(&recipe) && (!is_vague || checks_types(&recipe))
}

/// The lines that a rule runs, with those of the rules that it depends on or calls.
fn recipe(text: &str, name: &str) -> String {
    let mut names = vec![name];
    let mut recipe = String::new();
    let mut next = 0;
    while let Some(&name) = names.get(next) {
        next += 1;
        let mut is_inside = false;
        for line in text.lines() {
            let mut others = "";
            if let Some(mut head) = rule_head(line) {
                is_inside = head.any(|target| target.trim_start_matches('@') == name);
                others = line.split_once(':').map_or("", |(_, rest)| rest);
            } else if line.contains("$(MAKE)") || line.trim_start().starts_with("just ") {
                others = line;
            }
            if !is_inside {
                continue;
            }
            // A rule may have its recipe on its own line, after a semicolon.
            let own =
                if line.starts_with(['\t', ' ']) { Some(line) } else { line.split(';').nth(1) };
            recipe.extend(own.map(|own| format!("{own}\n")));
            for other in others.split('#').next().unwrap_or_default().split_whitespace() {
                if !names.contains(&other) {
                    names.push(other);
                }
            }
        }
    }
    recipe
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

fn target(project: &Project, names: &[&str], kind: Detect) -> Option<Detected> {
    let present = project.names("", |name| name.to_lowercase().ends_with("makefile"));
    let mut by_rank = ["GNUmakefile", "makefile", "Makefile"].into_iter();
    let file = by_rank.find(|file| present.iter().any(|name| name == file))?;
    let text = project.text(file);
    // The `test` target that CMake writes runs the old binaries without compiling them again.
    if text.starts_with("# CMAKE generated file") {
        return None;
    }
    let rules = || text.lines().filter_map(rule_head);
    let exists = |name: &str| rules().flatten().any(|target| target == name);
    let name = names.iter().find(|name| exists(name) && is_fit(&text, name, kind))?;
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
