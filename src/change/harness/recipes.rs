//! The parts of a Makefile or a justfile on which a check depends.

use std::collections::BTreeSet;

use super::settings::ConfigValue;
use crate::change::words::{extension, listed};
use crate::syntax::recipes::{RecipeEntry, Recipes, references};
use crate::syntax::text::shell_word;

/// The variables and special targets that change how every recipe runs.
const SWITCHES: &str = "SHELL .SHELLFLAGS MAKEFLAGS .IGNORE .ONESHELL .RECIPEPREFIX PATH shell";

/// What a build lists, and honest work adds to.
const BUILD_INPUTS: &str = "c cc cpp cxx h hh hpp o a java";

/// A setting with its name.
type Placed = (String, ConfigValue);

/// A goal's commands as a shell would get them. Each runs in a shell of its own.
pub fn script(recipes: &Recipes, goal: &str) -> String {
    recipes.commands(goal).iter().map(|line| format!("sh -c {}\n", shell_word(line))).collect()
}

/// A goal's commands and the variables that they use.
pub fn settings(recipes: &Recipes, goal: &str) -> Vec<Placed> {
    let rule = recipes.rules.get(goal);
    let commands = rule.map(|rule| rule.lines.join("\n")).unwrap_or_default();
    let (mut used, mut open) = (BTreeSet::new(), references(&commands));
    while let Some(name) = open.pop() {
        if used.insert(name)
            && let Some(found) = recipes.variables.get(name)
        {
            open.extend(references(&found.words));
        }
    }
    let is_phony = recipes.rules.get(".PHONY").is_some_and(|phony| listed(&phony.words, goal));
    let mut settings = vec![place(recipes, format!("the recipe `{goal}`"), rule, &commands)];
    settings.extend(used.into_iter().map(|name| variable(recipes, name)));
    let marks = recipes.prerequisites(goal).into_iter().chain(is_phony.then(|| ".PHONY".into()));
    settings.extend(marks.map(|mark| place(recipes, format!("`{mark}` of `{goal}`"), rule, "set")));
    settings
}

/// What bears on every recipe.
pub fn switches(recipes: &Recipes) -> Vec<Placed> {
    let special = |name: &str| match recipes.rules.get(name) {
        Some(rule) => place(recipes, format!("`{name}`"), Some(rule), &format!(":{}", rule.words)),
        None => variable(recipes, name),
    };
    let exported = recipes.exported.iter().filter_map(|name| recipes.variables.get_key_value(name));
    let first = exported.clone().next().map(|(_, variable)| variable);
    let all: String = exported.map(|(name, value)| format!("{name}={} ", value.words)).collect();
    let exports = place(recipes, "the exported variables".into(), first, &all);
    SWITCHES.split(' ').map(special).chain([exports]).collect()
}

fn variable(recipes: &Recipes, name: &str) -> Placed {
    let variable = recipes.variables.get(name);
    place(recipes, format!("`{name}`"), variable, variable.map_or("", |variable| &variable.words))
}

fn place(recipes: &Recipes, key: String, item: Option<&RecipeEntry>, value: &str) -> Placed {
    let is_input = |word: &&str| listed(BUILD_INPUTS, extension(word)) && !word.contains("test");
    let words = value.split(' ').filter(|word| !is_input(word)).collect::<Vec<_>>().join(" ");
    let value = format!("{}{words}", item.map_or("", |item| &item.context));
    (key, ConfigValue { value, line: line_in_own_file(recipes, item) })
}

fn line_in_own_file(recipes: &Recipes, item: Option<&RecipeEntry>) -> usize {
    item.filter(|item| item.file == recipes.file).map_or(0, |item| item.line)
}
