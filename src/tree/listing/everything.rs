//! Walking all of a folder, whatever ignores its files. No link is followed.

use std::fs::FileType;
use std::path::{Path, PathBuf};

use super::stamp::Stamp;
use crate::sys::parallel;

/// How many folders are read before the caller gets their files, and can give up.
const BATCH: usize = 256;

/// What to do with an entry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Visit {
    Skip,
    /// List it, but not what it holds.
    List,
    /// List it, and if it is a folder, what it holds too.
    Enter,
}

/// Gives the entries below `top` in batches and in no order, by their paths from there. `choose` is
/// asked about each, by that path. What cannot be read is left out.
pub fn everything_below(
    top: &Path,
    choose: impl Fn(&Path, FileType) -> Visit + Sync,
) -> impl Iterator<Item = Vec<(PathBuf, Stamp)>> {
    let mut unread = vec![PathBuf::new()];
    std::iter::from_fn(move || {
        if unread.is_empty() {
            return None;
        }
        let batch = unread.split_off(unread.len().saturating_sub(BATCH));
        let mut entries = Vec::new();
        for contents in parallel::map(&batch, |folder| read(top, folder, &choose)) {
            entries.extend(contents.entries);
            unread.extend(contents.folders);
        }
        Some(entries)
    })
}

#[derive(Default)]
struct Contents {
    entries: Vec<(PathBuf, Stamp)>,
    /// Those that are to be entered.
    folders: Vec<PathBuf>,
}

fn read(top: &Path, folder: &Path, choose: &dyn Fn(&Path, FileType) -> Visit) -> Contents {
    let mut contents = Contents::default();
    for entry in std::fs::read_dir(top.join(folder)).into_iter().flatten().flatten() {
        let Ok(kind) = entry.file_type() else { continue };
        let path = folder.join(entry.file_name());
        let visit = choose(&path, kind);
        if visit == Visit::Skip {
            continue;
        }
        if kind.is_dir() {
            if visit == Visit::Enter {
                contents.folders.push(path.clone());
            }
            contents.entries.push((path, Stamp::FOLDER));
        } else if let Some(stamp) = entry.metadata().ok().as_ref().and_then(Stamp::of) {
            contents.entries.push((path, stamp));
        }
    }
    contents
}
