//! What one file holds, at one time.

use std::fs::Metadata;
use std::io::Read;
use std::path::Path;
use std::time::SystemTime;

use crate::sys::files::{self, MAX_TEXT_BYTES, TextFile, sha256};

/// How programs, libraries and object files start.
const BUILT: [&[u8]; 5] =
    [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"!<arch>\n", b"MZ\x90\0"];

pub struct Content {
    pub digest: String,
    /// `None` for a file that is too large or was not kept.
    pub bytes: Option<Vec<u8>>,
    /// With `\n` line ends. `None` also for a binary file.
    pub text: Option<String>,
}

impl Content {
    pub fn new(digest: String, bytes: Option<Vec<u8>>) -> Self {
        Self { digest, text: bytes.as_deref().and_then(decode), bytes }
    }

    /// The bytes that decoding could not tell apart.
    pub fn undecoded(&self) -> Vec<u8> {
        let bytes = self.bytes.iter().filter(|bytes| TextFile::decode(bytes).1).flatten();
        bytes.copied().filter(|byte| !byte.is_ascii()).collect()
    }

    pub fn is_built(&self) -> bool {
        self.bytes.as_ref().is_some_and(|bytes| BUILT.iter().any(|it| bytes.starts_with(it)))
    }
}

/// A named pipe or a device would never end.
pub fn regular(file: &Path) -> Option<Metadata> {
    file.metadata().ok().filter(Metadata::is_file)
}

/// The digest, and the bytes unless there are too many to compare as text.
pub fn read(file: &Path) -> Option<(String, Option<Vec<u8>>)> {
    let (mut file, mut bytes) =
        (regular(file).and(Some(file)).map(std::fs::File::open)?.ok()?, vec![]);
    file.by_ref().take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes).ok()?;
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        return Some((files::sha256_of(bytes.as_slice().chain(file)).ok()?, None));
    }
    Some((sha256(&bytes), Some(bytes)))
}

pub fn read_text(file: &Path) -> Option<String> {
    decode(&read(file)?.1?)
}

pub fn decode(bytes: &[u8]) -> Option<String> {
    let text = TextFile::decode(bytes).0.text;
    (!text.contains('\0')).then(|| text.replace("\r\n", "\n"))
}

/// A number that changes whenever the file does, and the time of the last change. It holds the
/// change time, which no ordinary program can set back.
#[cfg(unix)]
pub fn stamp(metadata: &Metadata) -> Option<(u64, SystemTime)> {
    use std::os::unix::fs::MetadataExt;
    let (seconds, nanos) =
        (metadata.ctime().try_into().ok()?, metadata.ctime_nsec().try_into().ok()?);
    let since_epoch = std::time::Duration::new(seconds, nanos);
    let identity = metadata.ino().rotate_left(32) ^ metadata.len().rotate_left(48);
    Some((since_epoch.as_nanos() as u64 ^ identity, SystemTime::UNIX_EPOCH + since_epoch))
}

/// Every time that other systems show can be set back.
#[cfg(not(unix))]
pub fn stamp(_: &Metadata) -> Option<(u64, SystemTime)> {
    None
}
