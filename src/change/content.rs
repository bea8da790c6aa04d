//! What one file holds in one snapshot.

use crate::model::mix::Mode;
use crate::model::snapshots::Entry;
use crate::sys::files::{MAX_TEXT_BYTES, TextFile, sha256};

pub struct Content {
    pub mode: Mode,
    pub digest: String,
    /// `None` for a file that was too large to keep.
    pub bytes: Option<Vec<u8>>,
    /// With `\n` line ends. `None` also for a binary file or a link.
    pub text: Option<String>,
}

impl Content {
    pub fn new(entry: &Entry, bytes: Option<Vec<u8>>) -> Self {
        let digest = sha256(bytes.as_deref().unwrap_or(entry.object.as_bytes()));
        let text = if entry.mode == Mode::Link { None } else { bytes.as_deref().and_then(decode) };
        Self { mode: entry.mode, digest, bytes, text }
    }

    /// The bytes that decoding could not tell apart.
    pub fn undecoded(&self) -> Vec<u8> {
        let lossy = self.bytes.iter().filter(|bytes| TextFile::decode(bytes).1);
        lossy.flatten().copied().filter(|byte| !byte.is_ascii()).collect()
    }
}

/// The text with `\n` line ends. `None` if it is binary, or too large to compare as text.
pub fn decode(bytes: &[u8]) -> Option<String> {
    if bytes.len() as u64 > MAX_TEXT_BYTES {
        return None;
    }
    let text = TextFile::decode(bytes).0.text;
    (!text.contains('\0')).then(|| text.replace("\r\n", "\n"))
}
