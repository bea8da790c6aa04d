//! Locks that die with their process.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::sys::wait::wait_until;

/// An exclusive lock, held until it is dropped or its process dies.
///
/// The path must name a file of its own, never one that is replaced by rename.
#[derive(Debug)]
pub struct Lock(std::fs::File);

impl Lock {
    pub fn acquire(path: &Path) -> Result<Self> {
        let file = Self::open(path)?;
        file.lock().with_context(|| format!("cannot lock {}", path.display()))?;
        Ok(Self(file))
    }

    /// `None` if another process holds the lock.
    pub fn try_acquire(path: &Path) -> Result<Option<Self>> {
        let file = Self::open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(std::fs::TryLockError::WouldBlock) => Ok(None),
            Err(error) => Err(error).with_context(|| format!("cannot lock {}", path.display())),
        }
    }

    /// Like [`Self::try_acquire`], but outwaits those who only ask [`Self::is_held`].
    pub fn acquire_soon(path: &Path) -> Result<Option<Self>> {
        let mut lock = Ok(None);
        wait_until(Duration::from_secs(2), || {
            lock = Self::try_acquire(path);
            !matches!(lock, Ok(None))
        });
        lock
    }

    /// Whether some process holds the lock. Those who only ask do not see each other.
    pub fn is_held(path: &Path) -> bool {
        let probe = |file: std::fs::File| {
            let is_held = matches!(file.try_lock_shared(), Err(std::fs::TryLockError::WouldBlock));
            drop(Self(file));
            is_held
        };
        std::fs::File::open(path).is_ok_and(probe)
    }

    fn open(path: &Path) -> Result<std::fs::File> {
        if let Some(folder) = path.parent() {
            fs_err::create_dir_all(folder)?;
        }
        let file = fs_err::File::options().create(true).truncate(false).write(true).open(path)?;
        Ok(file.into_file())
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child that another thread has just forked holds a copy.
        let _ = self.0.unlock();
    }
}
