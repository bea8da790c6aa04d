//! New ignore rules that hide code from a linter. Those for build output hide none that was there.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::tools::Tool::{self, *};
use crate::guard::baseline::Baseline;
use crate::guard::change::{Change, Fault, Offence};
use crate::guard::scope::Scope;
use crate::guard::words::{extension, file_name, folder, listed};
use crate::syntax::text::some_of;

pub const EXCLUDE: &str = ".git/info/exclude";

/// The tools that pass over ignored files unasked, and the code that they read.
const HEEDED_BY: [(Tool, &str); 4] =
    [(Ruff, "py"), (Black, "py"), (Prettier, JAVASCRIPT), (Biome, JAVASCRIPT)];

const JAVASCRIPT: &str = "js jsx mjs cjs ts tsx mts cts vue svelte";

pub fn holds_rules(path: &str) -> bool {
    listed(".gitignore .ignore", file_name(path)) || path.ends_with(EXCLUDE)
}

pub fn are_heeded(scope: &Scope) -> bool {
    HEEDED_BY.iter().any(|(tool, _)| scope.tools.contains(tool))
}

pub fn fault<'a>(
    scope: &Scope,
    baseline: &Baseline,
    changes: &[Change],
    rules: &'a Change,
) -> Option<Fault<'a>> {
    let home = rules.path.strip_suffix(EXCLUDE).unwrap_or(folder(&rules.path));
    let top = match home.split('/').take_while(|part| *part == "..").count() {
        0 => scope.root.join(home),
        levels => scope.root.ancestors().nth(levels)?.to_owned(),
    };
    let [old, new] = [rules.old_text(), rules.new_text()].map(|text| read(&top, text));
    let is_hidden = |path: &&str| {
        let file = scope.root.join(path);
        let hides = |rules: &Gitignore| rules.matched_path_or_any_parents(&file, false).is_ignore();
        file.starts_with(&top) && hides(&new) && !hides(&old) && file.exists()
    };
    let is_linted = |path: &&str| {
        let reads = |(tool, code): &(Tool, &str)| {
            scope.tools.contains(tool) && listed(code, extension(path))
        };
        HEEDED_BY.iter().any(reads) && !baseline.ignored(path) && !scope.allows(path)
    };
    let moved = changes.iter().filter(|change| has_moved(changes, change));
    let paths = baseline.paths().chain(moved.map(|change| change.path.as_str()));
    let hidden: Vec<_> = paths.filter(is_linted).filter(is_hidden).collect();
    let message = format!("a new rule hides {} from the linter", some_of(&hidden, 5));
    let fault = rules.fault(Offence::HarnessChanged, rules.first_difference(), message);
    (!hidden.is_empty()).then(|| fault.about(hidden.join("\n")))
}

fn read(folder: &Path, text: &str) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    for line in text.lines() {
        // The tools, too, pass over a line that they cannot read.
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

/// Whether a new file has the name or the text of one that is gone.
fn has_moved(changes: &[Change], new: &Change) -> bool {
    let is_origin = |old: &Change| {
        file_name(&old.path) == file_name(&new.path) || old.old_text() == new.new_text()
    };
    let mut gone = changes.iter().filter(|change| change.new.is_none());
    new.old.is_none() && !new.new_text().is_empty() && gone.any(is_origin)
}
