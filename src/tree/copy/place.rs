//! Putting files into a copy. Each is a new file, so no link, hard or soft, is written through.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::moves::Moves;
use crate::sys::files::{self, quick_digest};
use crate::sys::parallel::{self, joined};
use crate::tree::listing::{Kind, Stamp};

/// A thread takes a share of the files at a time. Many small shares keep all cores busy to the end,
/// even though a few folders hold most of the bytes.
const MAX_SHARE: usize = 64;
const MIN_SHARES: usize = 32;

/// One file or link to copy, and the time that the copy is to have.
pub struct Job<'a> {
    pub path: &'a Path,
    pub kind: Kind,
    pub time: SystemTime,
}

/// Digests of a file's stamps in the original and in the copy, as of when the two were the same.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Placed {
    original: u64,
    /// `None` if the copy's file was built there.
    copy: Option<u64>,
}

impl Placed {
    pub fn new(original: Stamp, copy: Stamp) -> Self {
        Self { original: quick_digest(original), copy: Some(quick_digest(copy)) }
    }

    pub fn built_from(original: Stamp) -> Self {
        Self { original: quick_digest(original), copy: None }
    }

    pub fn has_original(self, stamp: Stamp) -> bool {
        self.original == quick_digest(stamp)
    }

    pub fn has_copy(self, stamp: Stamp) -> bool {
        self.copy == Some(quick_digest(stamp))
    }
}

/// Copies side by side into folders that exist. False if cancelled.
pub fn all(
    (from, to): (&Path, &Path),
    jobs: &mut [Job],
    moves: &Moves,
    cancelled: &dyn Fn() -> bool,
) -> Result<bool> {
    // Threads that write to the same folder wait for each other, so each takes a folder at a time.
    jobs.sort_unstable_by_key(|job| job.path.as_os_str());
    let share = (jobs.len() / MIN_SHARES).clamp(1, MAX_SHARE);
    let by_folder = jobs.chunk_by(|one, other| one.path.parent() == other.path.parent());
    let shares: Vec<_> = by_folder.flat_map(|folder| folder.chunks(share)).collect();
    let (stop, clones) = (AtomicBool::new(false), AtomicBool::new(true));
    let work = |jobs: &&[Job]| {
        jobs.iter().take_while(|_| !stop.load(Relaxed)).try_for_each(|job| {
            let (from, to) = (from.join(job.path), to.join(job.path));
            let copied = match job.kind {
                Kind::Link => moves.link(&from).and_then(|target| files::symlink(&target, &to)),
                _ => file(&from, &to, job.time, &clones),
            };
            // It went away, or no check could read it either.
            let excused = copied.or_else(|error| File::open(&from).map_or(Ok(()), |_| Err(error)));
            stop.fetch_or(excused.is_err(), Relaxed);
            excused.with_context(|| format!("cannot copy {} to {}", from.display(), to.display()))
        })
    };
    std::thread::scope(|scope| {
        // The channel closes when the copying ends. `cancelled` may be asked only on this thread.
        let (is_copying, end) = mpsc::channel::<()>();
        let copying = scope.spawn(|| {
            let _is_copying = is_copying;
            parallel::map(&shares, work)
        });
        while end.recv_timeout(Duration::from_millis(100)) == Err(RecvTimeoutError::Timeout) {
            stop.fetch_or(cancelled(), Relaxed);
        }
        joined(copying).into_iter().collect::<Result<()>>()
    })?;
    Ok(!stop.into_inner() && !cancelled())
}

fn file(from: &Path, to: &Path, time: SystemTime, clones: &AtomicBool) -> io::Result<()> {
    if clones.load(Relaxed) {
        if reflink_copy::reflink(from, to).is_ok() {
            return set_time(to, time);
        }
        clones.store(false, Relaxed);
    }
    let (mut original, mut copy) = (File::open(from)?, File::create_new(to)?);
    io::copy(&mut original, &mut copy)?;
    copy.set_permissions(original.metadata()?.permissions())?;
    copy.set_modified(time)
}

/// Replaces a file, and keeps its permissions.
pub fn write(path: &Path, content: &[u8], time: SystemTime) -> Result<()> {
    let old = path.symlink_metadata().ok().filter(|old| old.is_file());
    files::remove(path)?;
    let mut file = fs_err::File::create_new(path)?;
    io::Write::write_all(&mut file, content)?;
    old.map_or(Ok(()), |old| file.set_permissions(old.permissions()))?;
    Ok(file.file().set_modified(time)?)
}

/// Whoever may read the file may then run it, or else nobody may.
#[cfg(unix)]
pub fn set_executable(path: &Path, is_executable: bool) -> io::Result<()> {
    use std::os::unix::fs::PermissionsExt;
    let plain = fs_err::metadata(path)?.permissions().mode() & !0o111;
    let mode = if is_executable { plain | (plain & 0o444) >> 2 } else { plain };
    fs_err::set_permissions(path, PermissionsExt::from_mode(mode))
}

#[cfg(not(unix))]
pub fn set_executable(_: &Path, _: bool) -> io::Result<()> {
    Ok(())
}

pub fn set_time(path: &Path, time: SystemTime) -> io::Result<()> {
    let mut options = File::options();
    // The right to write attributes, which a read-only file grants too.
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::access_mode(&mut options, 0x100);
    options.read(true).open(path)?.set_modified(time)
}

/// Makes a real folder, in place of anything else.
pub fn folder(path: &Path) -> Result<()> {
    if !path.symlink_metadata().is_ok_and(|there| there.is_dir()) {
        files::remove(path)?;
        fs_err::create_dir_all(path)?;
    }
    Ok(())
}
