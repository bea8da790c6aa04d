//! Looking for edits among the ignored files, which no snapshot holds.

use std::ops::RangeInclusive;
use std::path::Path;
use std::time::SystemTime;

use super::stamp::{Kind, Stamp};
use super::tools;
use crate::syntax::text::matches;
use crate::sys::names;

/// What a server that the tests need writes while it runs.
const TRACES: &str = "*.log *.pid *.out *.lock *.db *.db-* *.sqlite* *.rdb";

/// The files below `top` that `is_listed` denies, and that were changed at one of these times.
/// Installed packages, caches, other repositories and hidden folders do not count.
///
/// This reads every ignored folder, so it is only for when there is a suspicion.
pub fn changed_ignored(
    top: &Path,
    is_listed: impl Fn(&str) -> bool,
    times: RangeInclusive<SystemTime>,
) -> impl Iterator<Item = String> {
    let may_be_own = |entry: &walkdir::DirEntry| {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy());
        let has = |name: &str| path.join(name).exists();
        let is_foreign = entry.file_type().is_dir()
            && (name.starts_with('.')
                || tools::is_tool_folder(path, &name)
                || tools::is_filled_by_tool(path, has)
                || has(".git"));
        !is_foreign && !tools::is_tool_file(path, &name, |_| false) && !matches(TRACES, &name)
    };
    let entries = walkdir::WalkDir::new(top).min_depth(1).into_iter().filter_entry(may_be_own);
    entries.flatten().filter_map(move |entry| {
        let name = names::of(entry.path().strip_prefix(top).unwrap_or(entry.path()));
        let is_changed = |stamp: Stamp| stamp.kind == Kind::File && times.contains(&stamp.changed);
        (!is_listed(&name) && Stamp::at(entry.path()).is_some_and(is_changed)).then_some(name)
    })
}
