//! What a snapshot must hold besides the project's own files, since an ignored file can alter a check.

use std::cell::RefCell;
use std::collections::BTreeSet;

use anyhow::Result;

use super::harness::config::{self, EXCLUDE};
use super::harness::reach::Reach;
use super::roles::{OTHER_CODE, TEST_FOLDERS};
use super::scope::Scope;
use super::watch::Watch;
use super::words::{file_name, folder, join};
use crate::model::snapshots::Watchlist;
use crate::syntax::source;

/// The hidden folders in which tools look for their settings.
const SETTINGS_FOLDERS: &str = ".cargo .config .mvn .ci .bundle";

const GLOB_SIGNS: [char; 4] = ['*', '?', '[', '{'];

/// `root` is the loop's folder as seen from the top of the snapshots. `read` gives the text of a
/// file by its path from the root.
pub fn watchlist(
    watch: &Watch,
    root: &str,
    read: impl Fn(&str) -> Option<String>,
) -> Result<Watchlist> {
    let found = RefCell::new(BTreeSet::new());
    let read_and_note = |path: &str| {
        let text = read(path)?;
        found.borrow_mut().insert(path.to_owned());
        Some(text)
    };
    let reach = Reach::of(&watch.commands, &read_and_note);
    let scope = Scope::with_reach(watch, &reach)?;
    let files = found.take().into_iter().chain(scope.named_files().cloned());
    let mut list =
        Watchlist { files: files.map(|path| join(root, &path)).collect(), ..Watchlist::default() };
    // A check such as `test -f done` depends on no other file.
    if !scope.is_wide() && reach.is_inert {
        return Ok(list);
    }

    list.files.insert(EXCLUDE.into());
    let extensions = source::extensions().chain(OTHER_CODE.split_ascii_whitespace());
    let mut file_names: Vec<_> = extensions.map(|extension| format!("*.{extension}")).collect();
    file_names.extend(config::file_names().map(str::to_owned));
    list.folder_names = format!("{TEST_FOLDERS} fixtures {SETTINGS_FOLDERS}");
    list.folders.extend(reach.targets.iter().map(|target| join(root, target)));
    for glob in watch.protect.iter().chain(watch.tests) {
        let glob = join("", &glob.trim().replace('\\', "/"));
        file_names.extend(name_pattern(file_name(&glob)));
        let fixed = fixed_part(&glob);
        if !fixed.is_empty() {
            list.whole_folders.insert(join(root, fixed));
        }
    }
    list.file_names = file_names.join(" ");
    Ok(list)
}

/// The start of a glob up to the last folder that has no wildcard; all of it if it has none.
fn fixed_part(glob: &str) -> &str {
    glob.find(GLOB_SIGNS).map_or(glob, |sign| folder(&glob[..sign]))
}

/// A pattern with no wildcard but `*` that fits every name that this glob does. `None` if that
/// would fit all names.
fn name_pattern(glob: &str) -> Option<String> {
    let pattern = match glob.find(['?', '[', '{', ' ']) {
        Some(sign) => format!("{}*", &glob[..sign]),
        None => glob.to_owned(),
    };
    pattern.contains(|sign| sign != '*').then_some(pattern)
}
