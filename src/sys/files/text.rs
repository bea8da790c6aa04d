//! Text files as people save them.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::shared::apply_edit;

/// The largest definition, settings, plan or notes file that we read.
pub const MAX_TEXT_BYTES: u64 = 4 << 20;

/// How a text file was stored, so that an edit can store it the same way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    #[default]
    Utf8,
    Utf8Bom,
    Utf16Le,
    Utf16Be,
}

impl Encoding {
    pub fn encode(self, text: &str) -> Vec<u8> {
        let units = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
        match self {
            Self::Utf8 => text.into(),
            Self::Utf8Bom => format!("\u{feff}{text}").into(),
            Self::Utf16Le => units().flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Be => units().flat_map(u16::to_be_bytes).collect(),
        }
    }
}

/// A user's text file: no byte-order mark, line ends as they were.
#[derive(Clone, Debug, Default)]
pub struct TextFile {
    pub text: String,
    pub encoding: Encoding,
    /// What the file held when it was read, from which [`Self::write`] works out our edit.
    pub as_read: Vec<u8>,
}

impl TextFile {
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        fs_err::File::open(path)?.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_TEXT_BYTES {
            bail!("{}: larger than {} MB; shorten it", path.display(), MAX_TEXT_BYTES >> 20);
        }
        let (mut file, is_damaged) = Self::decode(&bytes);
        file.as_read = bytes;
        let is_bad = |c| c == '\0' || (is_damaged && c == char::REPLACEMENT_CHARACTER);
        let Some((at, bad)) = file.text.match_indices(is_bad).next() else { return Ok(file) };
        let line = file.text[..at].split('\n').count();
        let cause = match (file.encoding, bad, line) {
            (_, "\0", 2..) => "not text: it holds a NUL",
            (Encoding::Utf16Le | Encoding::Utf16Be, ..) | (_, "\0", _) => {
                "UTF-16 that is damaged or has no byte-order mark"
            }
            _ => "not valid UTF-8",
        };
        bail!("{}:{line}: {cause}; save the file as UTF-8", path.display())
    }

    pub fn read_if_present(path: &Path) -> Result<Option<Self>> {
        if path.try_exists().with_context(|| format!("cannot look at {}", path.display()))? {
            return Self::read(path).map(Some);
        }
        Ok(None)
    }

    /// UTF-8, or what a byte-order mark says. True if some bytes had to be replaced.
    pub fn decode(bytes: &[u8]) -> (Self, bool) {
        let (text, found, is_damaged) = encoding_rs::UTF_8.decode(bytes);
        let encoding = match found.name() {
            "UTF-16LE" => Encoding::Utf16Le,
            "UTF-16BE" => Encoding::Utf16Be,
            _ if bytes.starts_with("\u{feff}".as_bytes()) => Encoding::Utf8Bom,
            _ => Encoding::Utf8,
        };
        (Self { text: text.into_owned(), encoding, as_read: Vec::new() }, is_damaged)
    }

    /// The line end that new lines in this file should get.
    pub fn newline(&self) -> &'static str {
        ["\r\n", "\n", "\r"].into_iter().find(|end| self.text.contains(end)).unwrap_or("\n")
    }

    /// Makes our edit in the file as it is now, so whatever was saved since we read it stays.
    /// Fails with [`super::EditedMeanwhile`] if such a save has changed the same lines.
    pub fn write(&self, path: &Path) -> Result<()> {
        apply_edit(path, &self.as_read, &self.encoding.encode(&self.text))
    }
}

#[cfg(test)]
mod tests {
    use super::{Encoding, TextFile};

    #[test]
    fn every_encoding_survives_a_round_trip() {
        for encoding in [Encoding::Utf8, Encoding::Utf8Bom, Encoding::Utf16Le, Encoding::Utf16Be] {
            let (file, _) = TextFile::decode(&encoding.encode("é 任务 🦀\r\n"));
            assert_eq!((file.text.as_str(), file.encoding), ("é 任务 🦀\r\n", encoding));
        }
    }

    #[test]
    fn a_legacy_encoding_is_refused_with_its_line() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, b"one\nd\xe9finition\n").unwrap();
        let error = TextFile::read(file.path()).unwrap_err().to_string();
        assert!(error.ends_with(":2: not valid UTF-8; save the file as UTF-8"), "{error}");
    }
}
