//! Reading a file for a snapshot.

use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::time::SystemTime;

use crate::model::mix::{Blob, Mode};
use crate::sys::names;
use crate::tree::listing::{Kind, Stamp};

/// Of a larger file, unless it was tracked at the start, only the size and the time are kept.
pub const MAX_FILE_BYTES: u64 = 32 << 20;
pub const MAX_TRACKED_FILE_BYTES: u64 = 256 << 20;

/// What stands for a file that is not kept. Its size and time follow, so that an edit shows.
const NOT_KEPT: &str = "loophook kept no copy of this file. Its size and time were: ";

/// `None` if the file has gone. One that is unreadable or over `limit` bytes is not kept.
pub fn read(path: &Path, stamp: &Stamp, limit: u64) -> Option<Blob> {
    let (mode, bytes) = match stamp.kind {
        Kind::Link => {
            (Mode::Link, std::fs::read_link(path).map(|target| names::bytes(&names::of(&target))))
        }
        _ if stamp.mode & 0o100 == 0 => (Mode::File, read_up_to(path, stamp, limit)),
        _ => (Mode::Executable, read_up_to(path, stamp, limit)),
    };
    match bytes {
        Ok(bytes) => Some(Blob { mode, bytes }),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(_) => {
            let time = stamp.modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
            Some(Blob { mode, bytes: format!("{NOT_KEPT}{} {time:?}\n", stamp.len).into() })
        }
    }
}

fn read_up_to(path: &Path, stamp: &Stamp, limit: u64) -> io::Result<Vec<u8>> {
    if stamp.len > limit {
        return Err(ErrorKind::FileTooLarge.into());
    }
    let mut bytes = Vec::with_capacity(stamp.len as usize + 1);
    // The file may have grown since it was stamped.
    if std::fs::File::open(path)?.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(ErrorKind::FileTooLarge.into());
    }
    Ok(bytes)
}

pub fn is_kept(content: &[u8]) -> bool {
    !content.starts_with(NOT_KEPT.as_bytes())
}

/// The size up to which files of these sizes all fit into `budget` bytes.
pub fn size_limit(mut sizes: Vec<u64>, budget: u64) -> u64 {
    sizes.sort_unstable();
    let mut total = 0;
    for size in sizes {
        total += size;
        if total > budget {
            return size.saturating_sub(1);
        }
    }
    budget
}
