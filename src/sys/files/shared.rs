//! Editing a file that its owner may save at any moment.
//!
//! No lock stops an editor, and a save can land between our last look and our rename. So the new
//! file is exchanged with the old one, and whatever the old one turns out to hold that we had not
//! read is merged back in.

use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tempfile::TempPath;

use super::atomic::{draft_of, swap_in};
use super::merge::{OnOverlap, merge_lines};
use super::paths::{if_present, resolve};

/// How long we keep trying while the file changes under us.
const PATIENCE: Duration = Duration::from_secs(3);

/// A program that opened the file just before the exchange writes to the displaced one. It has
/// this long to do so.
const GRACE: Duration = Duration::from_millis(50);

/// Nothing was written, and nothing of the user's is lost.
#[derive(Debug, thiserror::Error)]
#[error("the same lines were being edited at that moment; try again")]
pub struct EditedMeanwhile;

/// What came of one attempt to replace the file.
enum Attempt {
    Written,
    /// The file is no longer the one that we read, and was left alone.
    Outdated,
    /// The file was replaced, but had just been saved with this content.
    Displaced(Vec<u8>),
}

/// Makes the edit from `old` to `new` in the file as it is now. A missing file counts as empty.
pub fn apply_edit(path: &Path, old: &[u8], new: &[u8]) -> Result<()> {
    let edit = |now: &[u8]| {
        let merged = merge_lines(old, now, new, OnOverlap::Ours);
        if merged.has_overlap { None } else { Some(merged.content) }
    };
    let target = resolve(&std::path::absolute(path)?);
    rewrite(&target, &edit).with_context(|| format!("cannot write {}", path.display()))
}

/// `edit` gives the new content, or `None` if it does not apply. That may pass, since some editors
/// empty a file before they write it.
fn rewrite(target: &Path, edit: &dyn Fn(&[u8]) -> Option<Vec<u8>>) -> Result<()> {
    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        let read = if_present(fs_err::read(target))?;
        let old = read.as_deref().unwrap_or_default();
        let Some(new) = edit(old) else {
            std::thread::sleep(GRACE / 10);
            continue;
        };
        if read.as_ref() == Some(&new) {
            return Ok(());
        }
        match attempt(target, read.as_deref(), &new)? {
            Attempt::Written => return Ok(()),
            Attempt::Outdated => {}
            Attempt::Displaced(saved) => bring_back(target, old, &new, &saved)?,
        }
    }
    Err(EditedMeanwhile.into())
}

/// We turned `old` into `ours`, while someone else turned it into `saved`. Undoes our edit and
/// makes theirs, keeping any that have been made since.
fn bring_back(target: &Path, old: &[u8], ours: &[u8], saved: &[u8]) -> Result<()> {
    let edit = |now: &[u8]| {
        let without_ours = merge_lines(ours, now, old, OnOverlap::Ours).content;
        Some(merge_lines(old, &without_ours, saved, OnOverlap::Ours).content)
    };
    // An editor that read the file just before the first round saves over that round.
    let Err(error) = rewrite(target, &edit).and_then(|()| rewrite(target, &edit)) else {
        return Ok(());
    };
    let copy = draft_of(target, saved)?.into_temp_path().keep()?;
    anyhow::bail!("{error:#}; a version that was saved meanwhile is in {}", copy.display())
}

fn attempt(target: &Path, read: Option<&[u8]>, new: &[u8]) -> Result<Attempt> {
    let draft = draft_of(target, new)?;
    let Some(read) = read else {
        return match draft.persist_noclobber(target) {
            Ok(file) => Ok(file.sync_data().map(|()| Attempt::Written)?),
            Err(taken) if taken.error.kind() == io::ErrorKind::AlreadyExists => {
                Ok(Attempt::Outdated)
            }
            Err(other) => Err(other.error.into()),
        };
    };
    let (file, draft) = draft.into_parts();
    if if_present(fs_err::read(target))?.as_deref() != Some(read) {
        return Ok(Attempt::Outdated);
    }
    let displaced = exchange(draft, target)?;
    // Waiting for the disk earlier would leave more time for a save. The old file is still there.
    file.sync_data()?;
    std::thread::sleep(GRACE);
    let saved = fs_err::read(&displaced)?;
    Ok(if saved == read { Attempt::Written } else { Attempt::Displaced(saved) })
}

/// Puts the draft in the target's place, and gives the file that was there.
fn exchange(draft: TempPath, target: &Path) -> io::Result<TempPath> {
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if renameat_with(CWD, &*draft, CWD, target, RenameFlags::EXCHANGE).is_ok() {
            return Ok(draft);
        }
    }
    // Windows and NFS have no exchange, so there a save can still fall between these two steps.
    let displaced = draft_of(target, &fs_err::read(target)?)?.into_temp_path();
    swap_in(draft, target).map(|()| displaced)
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::io::Write;
    use std::sync::atomic::{AtomicBool, Ordering};

    use super::*;

    #[test]
    fn an_edit_joins_what_was_saved_since_it_was_read_unless_they_overlap() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("plan");
        fs_err::write(&path, "a\nB\nc\n").unwrap();
        apply_edit(&path, b"a\nb\n", b"A\nb\n").unwrap();
        assert_eq!(fs_err::read_to_string(&path).unwrap(), "A\nB\nc\n");
        assert!(apply_edit(&path, b"a\nb\n", b"a\nx\n").unwrap_err().is::<EditedMeanwhile>());
        assert_eq!(fs_err::read_to_string(&path).unwrap(), "A\nB\nc\n");
        assert_eq!(fs_err::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_displaced_save_comes_back_beside_a_later_one() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs_err::write(&file, "OURS\nb\nlater\n").unwrap();
        bring_back(file.path(), b"a\nb\n", b"OURS\nb\n", b"saved\nb\nmore\n").unwrap();
        assert_eq!(fs_err::read_to_string(&file).unwrap(), "saved\nb\nlater\nmore\n");
    }

    #[test]
    fn no_line_is_lost_however_often_the_file_is_saved() {
        let append = |path: &Path, line: &str| {
            fs_err::File::options().append(true).open(path)?.write_all(line.as_bytes())
        };
        let replace = |path: &Path, line: &str| {
            let draft = path.with_extension("swp");
            fs_err::write(&draft, fs_err::read_to_string(path)? + line)?;
            fs_err::rename(draft, path)
        };
        let ways: [fn(&Path, &str) -> io::Result<()>; 2] = [append, replace];
        for save in ways {
            let folder = tempfile::tempdir().unwrap();
            let (path, is_done) = (folder.path().join("plan"), AtomicBool::new(false));
            fs_err::write(&path, "status 0\nnotes\n").unwrap();
            let saves = std::thread::scope(|scope| {
                scope.spawn(|| {
                    for round in 1..=12 {
                        let old = fs_err::read_to_string(&path).unwrap();
                        let new = format!("status {round}\n{}", old.split_once('\n').unwrap().1);
                        let _ = apply_edit(&path, old.as_bytes(), new.as_bytes());
                    }
                    is_done.store(true, Ordering::Relaxed);
                });
                let mut saves = 0;
                while !is_done.load(Ordering::Relaxed) {
                    save(&path, &format!("line {saves}\n")).unwrap();
                    saves += 1;
                    std::thread::sleep(Duration::from_millis(2));
                }
                saves
            });
            let text = fs_err::read_to_string(&path).unwrap();
            let lost: Vec<_> =
                (0..saves).filter(|save| !text.contains(&format!("line {save}\n"))).collect();
            assert!(lost.is_empty() && !text.starts_with("status 0"), "lost {lost:?} of {saves}");
        }
    }
}
