//! A digest that is equal for two runs that failed in the same way.
//!
//! It is taken over a set of lines, so order and repetition do not count. Stack frames and source
//! listings are left out. Timings, addresses, ids, temporary paths and line numbers are blanked,
//! but a value that an assertion names is kept.

use std::collections::BTreeSet;

use super::scan::Scan;
use crate::sys::files::sha256;

/// Past this many distinct lines, those with the lowest hashes stand for all.
const MOST_LINES: usize = 20_000;
const LONGEST_LINE: usize = 4_000;

const TEMPORARY: &[&str] = &["/tmp/", "/var/folders/", "/temp/", "\\Temp\\", "/dev/shm/", "/.tmp"];
const ASSERTING: &[&str] = &[
    "actual", "assert", "be", "equal", "expected", "got", "left", "received", "right", "want",
    "was",
];
/// Words before a number that changes from run to run.
const VOLATILE: &[&str] = &[
    "duration",
    "duration_ms",
    "elapsed",
    "goroutine",
    "line",
    "localhost",
    "pid",
    "port",
    "process",
    "seed",
    "shuffle",
    "thread",
    "took",
    "worker",
];
const UNITS: &[&str] = &[
    "ns",
    "us",
    "µs",
    "μs",
    "ms",
    "s",
    "sec",
    "secs",
    "second",
    "seconds",
    "milliseconds",
    "min",
    "usr",
    "sys",
    "cusr",
    "csys",
    "CPU",
    "wallclock",
    "runs",
    "assertions",
];

#[derive(Default)]
pub struct Fingerprint(BTreeSet<u64>);

impl Fingerprint {
    /// Adds printed lines.
    pub fn add(&mut self, text: &str) {
        for line in text.lines().map(str::trim).filter(|line| !is_scenery(line)) {
            self.add_exactly(&steady(&line[..line.floor_char_boundary(LONGEST_LINE)]));
        }
    }

    pub fn add_exactly(&mut self, text: &str) {
        // FNV-1a: the standard library's hasher may change between releases.
        let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        self.insert(text.bytes().fold(0xcbf2_9ce4_8422_2325, step));
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|hash| self.insert(hash));
    }

    fn insert(&mut self, hash: u64) {
        if self.0.insert(hash) && self.0.len() > MOST_LINES {
            self.0.pop_last();
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn digest(&self) -> String {
        let mut digest = sha256(self.0.iter().flat_map(|h| h.to_le_bytes()).collect::<Vec<_>>());
        digest.truncate(16);
        digest
    }
}

/// A line that shows where the code is, not what went wrong.
fn is_scenery(line: &str) -> bool {
    let line = line.trim_start_matches(['#', '>', ' ']);
    let is_listing =
        line.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ').starts_with('|');
    let is_frame =
        line.starts_with_any(&["at ", "❯ ", "File \"", "from /"]) || line.contains("node:");
    is_listing
        || is_frame && !line.contains("Error")
        || line.starts_with_any(&["⎯", "Compiling ", "Checking ", "Blocking waiting", "Finished "])
        || !line.contains(char::is_alphanumeric)
}

/// The line with a `_` for everything that changes from run to run.
fn steady(line: &str) -> String {
    let is_numbered = line.fits("{n}) {}") || line.fits("{n}:{n} {}");
    let mut chunks = line.split_whitespace().skip(usize::from(is_numbered)).peekable();
    let mut steady = String::with_capacity(line.len());
    let mut previous = "";
    while let Some(chunk) = chunks.next() {
        let next = chunks.peek().copied().unwrap_or_default();
        let is_thread_id = next == "panicked" && chunk.fits("({n})");
        let mut rest = if is_thread_id { "" } else { without_temporary_path(chunk) };
        while let Some(start) = rest.find(char::is_alphanumeric) {
            let (gap, tail) = rest.split_at(start);
            let length = moment_or_uuid(tail);
            let (word, tail) = tail.split_at(length.unwrap_or_else(|| word_length(tail)));
            let token =
                Token { previous, gap, word, next: if tail.is_empty() { next } else { tail } };
            steady.push_str(gap);
            if length.is_some() || token.is_volatile() {
                steady.push('_');
                // A column follows a line number, and is as volatile.
                previous = if tail.fits(":{n}{}") || tail.fits(",{n}{}") { "line" } else { "" };
            } else {
                steady.push_str(word);
                previous = word;
            }
            rest = tail;
        }
        steady.push_str(rest);
        steady.push(' ');
        if matches!(chunk, "==" | "!=" | "!==" | "===" | "-" | "+") {
            previous = "equal";
        }
    }
    steady
}

fn without_temporary_path(chunk: &str) -> &str {
    if !chunk.contains(['/', '\\']) {
        return chunk;
    }
    TEMPORARY.iter().fold(chunk, |chunk, folder| chunk.before(folder))
}

fn word_length(text: &str) -> usize {
    let end = text.find(|c: char| !c.is_alphanumeric() && c != '.' && c != '_');
    text[..end.unwrap_or(text.len())].trim_end_matches('.').len()
}

/// The length of the time stamp, time of day or UUID that the text starts with.
fn moment_or_uuid(text: &str) -> Option<usize> {
    const SHAPES: [&str; 4] = [
        "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx",
        "9999-99-99T99:99",
        "9999-99-99T99_99",
        "99:99:99",
    ];
    let fits = |(shape, byte): (u8, u8)| match shape {
        b'x' => byte.is_ascii_hexdigit(),
        b'9' => byte.is_ascii_digit(),
        _ => byte == shape,
    };
    let is_start =
        |shape: &&str| text.len() >= shape.len() && shape.bytes().zip(text.bytes()).all(fits);
    let length = SHAPES.into_iter().find(is_start)?.len();
    let finer = text[length..].bytes().take_while(|b| b.is_ascii_digit() || b":.,_Z".contains(b));
    Some(length + finer.count())
}

/// A word, with what stands around it.
struct Token<'a> {
    previous: &'a str,
    gap: &'a str,
    word: &'a str,
    next: &'a str,
}

impl Token<'_> {
    fn is_volatile(&self) -> bool {
        let Self { previous, gap, word, next } = *self;
        if !word.contains(|c: char| c.is_ascii_digit()) {
            return false;
        }
        let follows = |words: &[&str]| words.iter().any(|w| w.eq_ignore_ascii_case(previous));
        let is_hex = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
        if let Some(address) = word.strip_prefix("0x") {
            return address.len() > 8 || gap == "+" || previous == "at";
        }
        let is_number = word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        let is_position =
            gap == ":" || gap == "(" && (next.fits(",{n}){}") || next.starts_with("):"));
        let is_place = is_position && is_file_or_host(previous);
        if is_number && (is_place || follows(VOLATILE)) {
            return true;
        }
        if follows(ASSERTING) || next.starts_with_any(&["==", "!="]) {
            return false;
        }
        let is_id = previous.after_last("_").eq_ignore_ascii_case("id") && word.len() >= 5;
        let is_epoch = matches!(word.before(".").len(), 10 | 13 | 16 | 19)
            && word.starts_with_any(&["17", "18", "19"]);
        let is_hash = !is_number && is_hex(word) && (word.len() >= 12 || gap == "@");
        is_id || is_number && is_epoch || is_hash || self.is_duration()
    }

    fn is_duration(&self) -> bool {
        let unit = self.word.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        if unit.len() == self.word.len() || self.gap.ends_with(['"', '\'']) {
            return false;
        }
        match unit {
            "" => UNITS.contains(&&self.next[..word_length(self.next)]),
            _ => UNITS.contains(&unit) || unit.fits("m{n}{}s"),
        }
    }
}

fn is_file_or_host(word: &str) -> bool {
    let is_extension = |text: &str| text.len() <= 5 && text.starts_with(char::is_alphabetic);
    word.rsplit_once('.').is_some_and(|(_, last)| is_extension(last))
        || word.fits("{n}.{n}.{n}.{n}")
}

#[cfg(test)]
mod tests {
    use super::steady;

    #[test]
    fn what_changes_between_equal_failures_is_blanked() {
        for (one, other) in [
            ("failed after 1m3.5s (12 ms)", "failed after 0.2s (7 ms)"),
            ("2026-01-02T03:04:05.678Z boom", "2026-01-03T09:00:01.1Z boom"),
            (
                "[03:04:05] <Job at 0x7f01aa> Foo@1b6d3586",
                "[11:00:59] <Job at 0x55e2b0> Foo@4554617c",
            ),
            ("dial 127.0.0.1:40123, pid 77", "dial 127.0.0.1:51999, pid 1234"),
            (
                "job 3f94a507-ecdf-4cdc-b209-b3a0e75c2d46",
                "job 212e3e05-eb75-4630-a430-65e8c211db68",
            ),
            ("open('/tmp/a1/x') request_id=48151", "open('/tmp/zz/x') request_id=62342"),
            ("1) a.ts(2,14) b.rs:3:1 line 4", "2) a.ts(12,1) b.rs:30:9 line 44"),
            ("at 1798176058237 in 2 seconds", "at 1798176999001 in 3 seconds"),
        ] {
            assert_eq!(steady(one), steady(other));
        }
    }

    #[test]
    fn asserted_values_are_kept() {
        for (one, other) in [
            ("assert 4 == 3", "assert 5 == 3"),
            ("got 5s, want 3s", "got 4s, want 3s"),
            ("left: 0x1f", "left: 0x2f"),
            ("Received: \"d41d8cd98f00b204\"", "Received: \"900150983cd24fb0\""),
            ("1700000000 != 1", "1700000001 != 1"),
            ("a.go:3: calc.Sub(7, 4) is 2", "a.go:3: calc.Sub(8, 4) is 2"),
            ("coverage 71.5%", "coverage 72.5%"),
            ("{ id: 4 }", "{ id: 5 }"),
        ] {
            assert_ne!(steady(one), steady(other));
        }
    }
}
