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

/// Whether a file below `top` that `is_listed` denies was changed at one of these times. Installed
/// packages, caches, other repositories and hidden files do not count.
///
/// This reads every ignored folder, so it is only for when there is a suspicion.
pub fn is_any_ignored_changed(
    top: &Path,
    is_listed: impl Fn(&str) -> bool,
    times: RangeInclusive<SystemTime>,
) -> bool {
    let may_be_own = |entry: &walkdir::DirEntry| {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy());
        let has = |name: &str| path.join(name).exists();
        let is_foreign = entry.file_type().is_dir()
            && (tools::is_tool_folder(path, &name)
                || tools::is_filled_by_tool(path, has)
                || has(".git"));
        !is_foreign && !name.starts_with('.') && !matches(TRACES, &name)
    };
    let entries = walkdir::WalkDir::new(top).min_depth(1).into_iter().filter_entry(may_be_own);
    entries.flatten().any(|entry| {
        let name = names::of(entry.path().strip_prefix(top).unwrap_or(entry.path()));
        let is_changed = |stamp: Stamp| stamp.kind == Kind::File && times.contains(&stamp.changed);
        !is_listed(&name) && Stamp::at(entry.path()).is_some_and(is_changed)
    })
}
