//! Telling whether a file has been touched, without reading it.

use std::fs::Metadata;
use std::path::Path;
use std::time::SystemTime;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Folder,
    File,
    Link,
}

/// Enough about a file to tell later whether it has been touched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    pub kind: Kind,
    pub len: u64,
    pub mode: u32,
    pub modified: SystemTime,
    /// When the file was last touched in any way, which on Unix no program can set.
    pub changed: SystemTime,
}

impl Stamp {
    pub const FOLDER: Self = {
        let never = SystemTime::UNIX_EPOCH;
        Self { kind: Kind::Folder, len: 0, mode: 0, modified: never, changed: never }
    };

    /// `None` for a socket, a pipe or a device.
    pub fn of(file: &Metadata) -> Option<Self> {
        let kind = match file.file_type() {
            kind if kind.is_dir() => return Some(Self::FOLDER),
            kind if kind.is_symlink() => Kind::Link,
            kind if kind.is_file() => Kind::File,
            _ => return None,
        };
        let modified = file.modified().ok()?;
        #[cfg(unix)]
        let (mode, changed) = {
            use std::os::unix::fs::MetadataExt;
            let since =
                std::time::Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32);
            (file.mode() & 0o777, SystemTime::UNIX_EPOCH + since)
        };
        #[cfg(not(unix))]
        let (mode, changed) = (0o644, modified);
        Some(Self { kind, len: file.len(), mode, modified, changed })
    }

    pub fn at(path: &Path) -> Option<Self> {
        Self::of(&path.symlink_metadata().ok()?)
    }
}
