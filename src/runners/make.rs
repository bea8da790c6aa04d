//! The test, lint and type targets of a Makefile.

use super::project::{Detected, Detector, Ecosystem, Nested, Project, found};
use super::rewriting::{checks_types, rewrites_files};
use crate::model::advice;
use crate::model::definition::Detect;
use crate::syntax::recipes::Recipes;
use crate::syntax::shell::{self, Command};
use crate::syntax::text::matches;

pub const DETECTOR: Detector = Detector { ecosystem: Ecosystem::Tasks, find: detect, covers };

pub const CHECK_TARGET: Detector =
    Detector { ecosystem: Ecosystem::Tasks, find: check_target, covers };

fn detect(project: &Project, kind: Detect) -> Option<Detected> {
    let makefile = makefile(project)?;
    if kind != Detect::Test {
        let mut names = static_targets(kind).iter();
        return target(&makefile, names.find(|name| is_fit(&makefile, name, kind))?);
    }
    let named = target(&makefile, "test").or_else(|| target(&makefile, "tests"));
    named.or_else(|| target(&makefile, "check").filter(|_| runs_tests(&makefile, "check")))
}

/// Outside Autotools, `check` is as often a linter.
fn check_target(project: &Project, kind: Detect) -> Option<Detected> {
    if kind == Detect::Test { target(&makefile(project)?, "check") } else { None }
}

/// The usual names of a target or a recipe that lints, or that checks types.
pub fn static_targets(kind: Detect) -> &'static [&'static str] {
    if kind == Detect::Lint {
        &["lint", "lint-check", "check-lint", "flake8"]
    } else {
        &["typecheck", "type-check", "check-types", "mypy", "pyright", "types", "typing"]
    }
}

/// Whether there is a rule of this name that can serve as a check of this kind.
pub fn is_fit(recipes: &Recipes, name: &str, kind: Detect) -> bool {
    if recipes.rules.get(name).is_none_or(|rule| rule.needs_argument) {
        return false;
    }
    if kind == Detect::Test {
        return true;
    }
    let script = script_of(recipes, name);
    let is_vague = ["types", "typing"].contains(&name);
    !rewrites_files(&script) && (!is_vague || checks_types(&script))
}

/// The lines that a rule runs, with those of the rules that it depends on or calls.
fn script_of(recipes: &Recipes, name: &str) -> String {
    let goals = recipes.goals_run_by(name);
    goals.iter().flat_map(|goal| recipes.commands(goal)).collect::<Vec<_>>().join("\n")
}

/// A Makefile or a justfile is taken to run every folder that it names.
pub fn covers(nested: &Nested) -> bool {
    let top = nested.path.iter().next();
    top.is_some_and(|top| nested.outer.mentions(nested.outer_manifest, top.as_ref()))
}

/// Only a goal's or a program's name counts. In `flake8 pkg test`, the word is a folder to lint.
fn runs_tests(makefile: &Recipes, name: &str) -> bool {
    let is_named_so = |name: &str| matches("*test *tests", name);
    let is_runner =
        |command: &Command| advice::runs_tests(command) || is_named_so(command.program());
    makefile.goals_run_by(name).iter().any(|goal| is_named_so(goal))
        || shell::parse(&script_of(makefile, name)).iter().any(is_runner)
}

fn makefile(project: &Project) -> Option<Recipes> {
    let present = project.names("", |name| name.to_lowercase().ends_with("makefile"));
    let mut by_rank = ["GNUmakefile", "makefile", "Makefile"].into_iter();
    let file = by_rank.find(|file| present.iter().any(|name| name == file))?;
    // The `test` target that CMake writes runs the old binaries without compiling them again.
    if project.text(file).starts_with("# CMAKE generated file") {
        return None;
    }
    Some(recipes_in(project, file))
}

pub fn recipes_in(project: &Project, file: &str) -> Recipes {
    Recipes::read(file, &str::to_owned, &|file| Some(project.text(file)))
}

fn target(makefile: &Recipes, name: &str) -> Option<Detected> {
    if makefile.has(name) { found(format!("make {name}"), &makefile.file) } else { None }
}
