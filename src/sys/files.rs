//! Reading files as people save them, and writing files so that a crash loses nothing.

use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use tempfile::{NamedTempFile, TempPath};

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
}

impl TextFile {
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        fs_err::File::open(path)?.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_TEXT_BYTES {
            bail!("{}: larger than {} MB; shorten it", path.display(), MAX_TEXT_BYTES >> 20);
        }
        let (file, is_damaged) = Self::decode(&bytes);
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
        (Self { text: text.into_owned(), encoding }, is_damaged)
    }

    /// The line end that new lines in this file should get.
    pub fn newline(&self) -> &'static str {
        ["\r\n", "\n", "\r"].into_iter().find(|end| self.text.contains(end)).unwrap_or("\n")
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        write_atomic(path, self.encoding.encode(&self.text))
    }
}

/// Replaces a file in one step. A symlink stays a symlink, and permissions are kept.
pub fn write_atomic(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    replace(path, content.as_ref(), true)
}

/// Like [`write_atomic`], without waiting for the disk: for state that can be worked out again.
pub fn write_scratch(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    replace(path, content.as_ref(), false)
}

fn replace(path: &Path, content: &[u8], sync: bool) -> Result<()> {
    let write = || -> io::Result<()> {
        let target = resolve(&std::path::absolute(path)?);
        // `File::create_new` honours the umask, where a temporary file would be private.
        let mut draft = draft_for(&target, |path| std::fs::File::create_new(path))?;
        if let Ok(old) = std::fs::metadata(&target) {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.write_all(content)?;
        if sync {
            draft.as_file().sync_data()?;
        }
        swap_in(draft.into_temp_path(), &target)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

/// A temporary file beside `target`, made by `create`.
pub(super) fn draft_for<T>(
    target: &Path,
    create: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    let folder = target.parent().ok_or(io::ErrorKind::InvalidInput)?;
    std::fs::create_dir_all(folder)?;
    tempfile::Builder::new().prefix(".loophook-").make_in(folder, create)
}

pub(super) fn swap_in(mut draft: TempPath, target: &Path) -> io::Result<()> {
    // Windows refuses while an editor, an indexer or a virus scanner has the file open.
    let is_open =
        |error: &io::Error| cfg!(windows) && matches!(error.raw_os_error(), Some(5 | 32 | 33));
    retry(is_open, || std::fs::rename(&draft, target))?;
    draft.disable_cleanup(true);
    Ok(())
}

/// Tries again for up to two seconds, as long as the error is one that `passes`.
fn retry(
    passes: impl Fn(&io::Error) -> bool,
    mut attempt: impl FnMut() -> io::Result<()>,
) -> io::Result<()> {
    let mut result = Ok(());
    super::process::wait_until(Duration::from_secs(2), || {
        result = attempt();
        !result.as_ref().is_err_and(&passes)
    });
    result
}

/// Where an absolute path leads, with every link followed. It need not exist.
pub fn resolve(path: &Path) -> PathBuf {
    let mut path = resolve_folders(path);
    // As many links as Linux follows.
    for _ in 0..40 {
        let Ok(target) = std::fs::read_link(&path) else { break };
        path = resolve_folders(&path.with_file_name("").join(target));
    }
    path
}

/// The path with every link in it followed, but for its last part. It need not exist.
pub fn resolve_folders(path: &Path) -> PathBuf {
    let real =
        |folder: &Path| Some(folder.canonicalize().ok()?.join(path.strip_prefix(folder).ok()?));
    let real = path.ancestors().skip(1).find_map(real).unwrap_or_else(|| path.to_owned());
    // Going up from a folder that does not exist may bring more links into the path.
    match real.components().any(|part| part == Component::ParentDir) {
        true => resolve_folders(&tidy(&real)),
        false => real,
    }
}

/// The canonical path, or the path as it is if nothing is there.
pub fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Without `.` and `..`.
pub fn tidy(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut tidy, part| {
        match part {
            Component::ParentDir => _ = tidy.pop(),
            other => tidy.push(other),
        }
        tidy
    })
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    write_atomic(path, serde_json::to_string_pretty(value)? + "\n")
}

/// Reads a JSON file of our own; `None` if it is not there.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let Some(bytes) = if_present(fs_err::read(path))? else { return Ok(None) };
    serde_json::from_slice(&bytes).with_context(|| format!("{} is damaged", path.display()))
}

/// Removes whatever is there, without following links.
pub fn remove(path: &Path) -> io::Result<()> {
    let Ok(there) = path.symlink_metadata() else { return Ok(()) };
    if !there.is_dir() {
        // On Windows a link to a folder is removed as a folder.
        return fs_err::remove_file(path).or_else(|error| std::fs::remove_dir(path).or(Err(error)));
    }
    match fs_err::remove_dir_all(path) {
        // Go's module cache, for one, is made of read-only folders.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
            let entries = walkdir::WalkDir::new(path).into_iter().flatten();
            for folder in entries.filter(|entry| entry.file_type().is_dir()) {
                make_private(folder.path())?;
            }
            fs_err::remove_dir_all(path)
        }
        other => other,
    }
}

#[cfg(unix)]
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    fs_err::os::unix::fs::symlink(target, link)
}

#[cfg(windows)]
pub fn symlink(target: &Path, link: &Path) -> io::Result<()> {
    match link.with_file_name("").join(target).is_file() {
        true => fs_err::os::windows::fs::symlink_file(target, link),
        false => fs_err::os::windows::fs::symlink_dir(target, link),
    }
}

/// Makes a folder if need be, and leaves it to its owner alone.
pub fn make_private(folder: &Path) -> io::Result<()> {
    fs_err::create_dir_all(folder)?;
    #[cfg(unix)]
    fs_err::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(())
}

/// A temporary folder that other users cannot look into.
pub fn private_tempdir(prefix: &str) -> io::Result<tempfile::TempDir> {
    private_tempdir_in(&std::env::temp_dir(), prefix)
}

pub fn private_tempdir_in(parent: &Path, prefix: &str) -> io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix(prefix).tempdir_in(parent)
}

/// Makes a folder, with any parents, that other users cannot look into. One that is there
/// keeps its mode.
pub fn create_private(folder: &Path) -> io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Turns "not found" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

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
        super::process::wait_until(Duration::from_secs(2), || {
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

pub fn sha256(content: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(content))
}

/// The digest of a path itself, to name what we keep about it.
pub fn key(path: &Path) -> String {
    sha256(path.as_os_str().as_encoded_bytes())
}

/// Like [`sha256`], for content that may not fit in memory.
pub fn sha256_of(mut content: impl Read) -> io::Result<String> {
    let (mut hasher, mut chunk) = (Sha256::new(), Vec::new());
    while content.by_ref().take(1 << 20).read_to_end(&mut chunk)? > 0 {
        hasher.update(&chunk);
        chunk.clear();
    }
    Ok(hex(&hasher.finalize()))
}

fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

#[cfg(test)]
mod tests {
    use super::{Encoding, TextFile, sha256};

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

    #[test]
    fn only_an_error_that_passes_is_waited_out() {
        use std::io::ErrorKind::{NotFound, ResourceBusy};
        let attempts = |kind: std::io::ErrorKind| {
            let mut count = 0;
            let result = super::retry(
                |error| error.kind() == ResourceBusy,
                || {
                    count += 1;
                    if count < 3 { Err(kind.into()) } else { Ok(()) }
                },
            );
            (count, result.is_ok())
        };
        assert_eq!([attempts(ResourceBusy), attempts(NotFound)], [(3, true), (1, false)]);
    }

    #[test]
    fn sha256_matches_the_published_vector() {
        let abc = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
        assert_eq!(sha256("abc"), abc);
    }
}
