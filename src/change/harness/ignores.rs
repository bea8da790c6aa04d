//! New ignore rules that hide code from a linter. A rule for build output is no fault, since it
//! matches no file of the base.

use std::collections::HashSet;
use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::config::EXCLUDE;
use super::tools::Tool::{self, *};
use crate::change::base::Base;
use crate::change::fault::{Fault, Offence};
use crate::change::file::Change;
use crate::change::scope::Scope;
use crate::change::words::{extension, file_name, folder, listed};
use crate::model::snapshots::Origin;
use crate::syntax::source::JAVASCRIPT_EXTENSIONS;
use crate::syntax::text::some_of;

/// The extensions of the code that each of [`Tool::HEED_IGNORES`] reads.
const HEEDED_BY: [(Tool, &[&str]); 4] =
    [(Ruff, &["py"]), (Black, &["py"]), (Prettier, WEB_CODE), (Biome, WEB_CODE)];

const WEB_CODE: &[&str] = &[JAVASCRIPT_EXTENSIONS, "vue svelte"];

pub fn fault<'a>(
    scope: &Scope,
    base: &Base,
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
        file.starts_with(&top) && hides(&new) && !hides(&old)
    };
    let is_linted = |path: &&str| {
        let reads = |(tool, lists): &(Tool, &[&str])| {
            scope.tools.contains(tool) && lists.iter().any(|list| listed(list, extension(path)))
        };
        let was_ignored = base.origin(path) == Some(Origin::Ignored);
        HEEDED_BY.iter().any(reads) && !was_ignored && !scope.allows(path)
    };
    // A new file has moved if it has the name or the text of one that is gone.
    let gone = changes.iter().filter(|change| change.new.is_none());
    let deleted: HashSet<_> = gone.clone().map(|change| change.path.as_str()).collect();
    let gone: HashSet<_> = gone.flat_map(|old| [file_name(&old.path), old.old_text()]).collect();
    let moved = changes.iter().filter(|new| {
        let (name, text) = (file_name(&new.path), new.new_text());
        new.old.is_none() && !text.is_empty() && (gone.contains(name) || gone.contains(text))
    });
    let kept = base.paths().filter(|path| !deleted.contains(path));
    let paths = kept.chain(moved.map(|change| change.path.as_str()));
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
