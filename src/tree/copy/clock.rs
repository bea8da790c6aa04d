//! The time that a file gets when it is written to a copy.
//!
//! Python and mypy take a file of the same size and second for the same file, and would go on
//! running what they cached of the one before it. The `make` of macOS sees only seconds. So a
//! write sometimes has to wait for the next second.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::sys::{files, names};
use crate::tree::listing::{Kind, Stamp};

/// Between two times that are to differ.
pub const TICK: Duration = Duration::from_micros(1);

#[derive(Default, Serialize, Deserialize)]
pub struct Clock {
    /// What each Python file has held, where a cache could still confuse that with new content.
    replaced: HashMap<String, Vec<Replaced>>,
    must_wait: bool,
}

#[derive(Serialize, Deserialize)]
struct Replaced {
    second: u64,
    len: u64,
    /// `None` if it could not be read.
    digest: Option<String>,
}

impl Clock {
    /// Notes that `file` is about to get `len` bytes. `content` is asked for only if it matters.
    pub fn expect(&mut self, file: &Path, len: u64, content: impl FnOnce() -> Option<Vec<u8>>) {
        let now = second(SystemTime::now());
        self.must_wait |= cfg!(target_os = "macos") || self.is_ambiguous(file, len, content, now);
    }

    /// The time for the files that are expected, after waiting if one of them needs it.
    pub fn safe_time(&mut self) -> SystemTime {
        if std::mem::take(&mut self.must_wait) {
            await_next_second();
        }
        SystemTime::now()
    }

    fn is_ambiguous(
        &mut self,
        file: &Path,
        len: u64,
        content: impl FnOnce() -> Option<Vec<u8>>,
        now: u64,
    ) -> bool {
        if !file.extension().is_some_and(|extension| extension == "py" || extension == "pyi") {
            return false;
        }
        if let Some(old) = Stamp::at(file)
            && second(old.modified) >= now
        {
            let bytes = if old.kind == Kind::File { std::fs::read(file).ok() } else { None };
            let digest = bytes.map(files::sha256);
            let version = Replaced { second: second(old.modified), len: old.len, digest };
            self.replaced.entry(names::of(file)).or_default().push(version);
        }
        let earlier = self.replaced.get(&names::of(file)).into_iter().flatten();
        let alike: Vec<_> = earlier.filter(|old| old.second >= now && old.len == len).collect();
        if alike.is_empty() {
            return false;
        }
        // Trials put the same bytes back again and again, and a cache of those is still right.
        let digest = content().map(files::sha256);
        digest.is_none() || alike.iter().any(|old| old.digest != digest)
    }
}

/// After this, no cache can mistake a file that is written for one that was written before.
pub fn await_next_second() {
    let gone = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().subsec_millis();
    // The clock of file systems lags by a few milliseconds.
    std::thread::sleep(Duration::from_millis(u64::from(1020 - gone)));
}

fn second(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs()
}

#[cfg(test)]
mod tests {
    use assert_fs::TempDir;

    use super::*;

    /// Whether the last of these contents, written in turn, has to wait. All get the same second,
    /// and the clock reads `later` seconds after it.
    fn waits(name: &str, contents: &[&str], later: u64) -> bool {
        let folder = TempDir::new().unwrap();
        let (file, time) = (folder.join(name), SystemTime::now());
        let (mut clock, mut waits) = (Clock::default(), false);
        for content in contents {
            let bytes = || Some(content.as_bytes().to_vec());
            waits = clock.is_ambiguous(&file, content.len() as u64, bytes, second(time) + later);
            std::fs::write(&file, content).unwrap();
            let written = std::fs::File::options().write(true).open(&file).unwrap();
            written.set_modified(time).unwrap();
        }
        waits
    }

    #[test]
    fn only_other_bytes_of_the_same_size_and_second_wait() {
        assert!(waits("a.py", &["x = 1", "x = 2"], 0));
        assert!(waits("a.py", &["x = 1", "x = 100", "x = 2"], 0));
        assert!(!waits("a.py", &["x = 1", "x = 100", "x = 1"], 0));
        assert!(!waits("a.py", &["x = 1", "x = 2"], 1));
        assert!(!waits("a.js", &["x = 1", "x = 2"], 0));
    }
}
