//! The last words of a program that died, for where a pipe or `|| true` hides its exit code.

use crate::runners::reader::scan::{Scan, both_ends};

/// What a runtime prints only when it gives up.
const LAST_WORDS: &[&str] = &[
    "Node.js v{n}.{n}.{n}",
    "Exception in thread \"main\" {}",
    "thread 'main'{} panicked at {}",
    "panic: {}",
    "{}.rb:{n}:in {}: {} ({}Error)",
    "PHP Fatal error: {}",
    "Unhandled exception. {}",
    "{}Segmentation fault{}(core dumped){}",
    "terminate called after throwing {}",
    "libc++abi{}: terminating {}",
    "dyld{}: Library not loaded: {}",
    "dyld{}: Symbol not found: {}",
    "{}: error while loading shared libraries: {}",
];

/// How shells and make name the signals of a crash, on Linux and on macOS. `Killed` is left out,
/// since scripts kill the servers that they have started.
const SIGNALS: &[&str] = &[
    "Segmentation fault",
    "Bus error",
    "Abort trap",
    "Aborted",
    "Illegal instruction",
    "Floating point exception",
    "Trace/BPT trap",
    "Trace/breakpoint trap",
];

pub fn is_in(text: &str) -> bool {
    both_ends(text).into_iter().flat_map(str::lines).any(is_fatal) || ends_in_a_traceback(text)
}

pub fn ends(text: &str) -> bool {
    text.lines().rfind(|line| !line.is_empty() && line.indent() == 0).is_some_and(is_fatal)
        || ends_in_a_traceback(text)
}

fn is_fatal(line: &str) -> bool {
    LAST_WORDS.iter().any(|words| line.fits(words)) || reports_a_signal(line)
}

/// `Segmentation fault: 11`, alone, after `run.sh: line 3: 4711`, or after `make: *** [test]`.
fn reports_a_signal(line: &str) -> bool {
    SIGNALS.iter().filter_map(|signal| line.split_once(signal)).any(|(before, after)| {
        let follows_process = before.trim_end().ends_with(|letter: char| letter.is_ascii_digit());
        let is_from_shell = follows_process && before.fits("{}: line {n}: {}");
        let stands_alone = before.is_empty() || before.fits("{}make{}: *** [{}] ");
        is_from_shell
            || stands_alone && (matches!(after, "" | " (core dumped)") || after.fits(": {n}"))
    })
}

/// Python prints the same for an error that was handled, but then the program goes on.
fn ends_in_a_traceback(text: &str) -> bool {
    let mut lines = text.trim_end().lines().rev().skip_while(|line| line.indent() > 0).peekable();
    let class = lines.next().unwrap_or_default().before(": ");
    let is_class = class.chars().all(|c| c.is_alphanumeric() || "._".contains(c))
        && class.after_last(".").contains(char::is_lowercase)
        && class.after_last(".").starts_with(char::is_uppercase);
    let is_all_that_is_left = lines.peek().is_none();
    let mut has_frame = false;
    while let Some(line) = lines.next_if(|line| line.indent() > 0) {
        has_frame |= line.fits("  File \"{}\", line {n}{}");
    }
    let was_ignored = lines.take(2).any(|line| line.starts_with("Exception ignored "));
    is_class && !was_ignored && (has_frame || is_all_that_is_left && class.ends_with("Error"))
}
