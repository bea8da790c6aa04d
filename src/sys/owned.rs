//! Proof that a folder is loophook's, before anything in it is removed or overwritten.
//!
//! A path alone proves nothing. `LOOPHOOK_HOME` may name a folder that has other uses, and an agent
//! can replace its worktree with a link to the user's checkout. So each folder that we make for
//! disposable files holds a marker file, and only what really lies under a marker is ours.
//! The user's own files are changed through [`super::user_files`], which keeps a copy.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::{files, parallel};

pub const MARKER: &str = ".loophook-owned";

/// Makes a folder of ours. It refuses one that holds someone else's files.
pub fn claim(folder: &Path) -> Result<()> {
    fs_err::create_dir_all(folder)?;
    let is_empty = fs_err::read_dir(folder)?.next().is_none();
    if is_empty {
        return adopt(folder);
    }
    ensure!(
        prove(folder).is_ok(),
        "{} holds files that loophook did not put there; move them away, or set LOOPHOOK_HOME to \
         a folder of its own",
        folder.display()
    );
    Ok(())
}

/// Marks a folder that the caller has just made, or from which it has just read our own state.
pub fn adopt(folder: &Path) -> Result<()> {
    Ok(fs_err::write(folder.join(MARKER), "")?)
}

/// The real path of `path`, if with every link followed it lies in a folder of ours.
pub fn prove(path: &Path) -> Result<PathBuf> {
    let real = files::canonical(path)?;
    if !real.ancestors().any(has_marker) {
        bail!("{} is no folder of loophook's, so it is left alone", real.display());
    }
    Ok(real)
}

/// Removes a folder of ours, or anything in one. A link is removed, and not what it leads to.
pub fn remove(path: &Path) -> Result<()> {
    let Ok(metadata) = path.symlink_metadata() else { return Ok(()) };
    if !metadata.is_dir() {
        prove(&path.with_file_name(""))?;
        return Ok(files::remove(path)?);
    }
    let folder = prove(path)?;
    // Whatever this fails to remove is tried again below.
    parallel::map(&first_wide_level(&folder), |part| files::remove(part).is_ok());
    // The marker goes last, so that a removal which is cut short can be taken up again.
    for entry in std::fs::read_dir(&folder).into_iter().flatten().flatten() {
        if entry.file_name() != MARKER {
            // A read-only folder refuses this, and is dealt with below.
            let _ = files::remove(&entry.path());
        }
    }
    Ok(files::remove(&folder)?)
}

/// The folders at the first depth below `top` that has many of them, to be shared among the cores.
/// A small tree has no such depth. No link is followed.
fn first_wide_level(top: &Path) -> Vec<PathBuf> {
    const MANY: usize = 256;
    let mut level = vec![top.to_owned()];
    while !level.is_empty() && level.len() < MANY {
        let entries = level.iter().flat_map(std::fs::read_dir).flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        level = folders.map(|entry| entry.path()).collect();
    }
    level
}

fn has_marker(folder: &Path) -> bool {
    folder.join(MARKER).is_file()
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn only_what_really_lies_under_a_marker_is_removed() {
        let folder = tempfile::tempdir().unwrap();
        let (ours, theirs) = (folder.path().join("ours"), folder.path().join("theirs"));
        fs_err::create_dir_all(theirs.join("src")).unwrap();
        claim(&ours).unwrap();
        files::symlink(&theirs, &ours.join("link")).unwrap();

        assert!(claim(&theirs).is_err());
        assert!(remove(&theirs).is_err());
        assert!(remove(&ours.join("link/src")).is_err());
        assert!(remove(&ours.join("../theirs")).is_err());
        assert!(prove(&ours.join("link")).is_err());
        remove(&ours.join("link")).unwrap();
        remove(&ours).unwrap();
        assert!(theirs.join("src").exists() && !ours.exists());
    }

    #[test]
    fn a_wide_tree_is_removed_but_not_what_its_links_lead_to() {
        let folder = tempfile::tempdir().unwrap();
        let (ours, theirs) = (folder.path().join("ours"), folder.path().join("theirs"));
        claim(&ours).unwrap();
        for number in 0..300 {
            fs_err::create_dir_all(ours.join(format!("packages/{number}/lib"))).unwrap();
            fs_err::create_dir_all(theirs.join(number.to_string())).unwrap();
        }
        files::symlink(&theirs, &ours.join("link")).unwrap();
        remove(&ours).unwrap();
        assert!(!ours.exists());
        assert_eq!(fs_err::read_dir(&theirs).unwrap().count(), 300);
    }
}
