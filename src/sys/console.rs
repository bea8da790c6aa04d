//! The only writer to standard output and standard error.
//!
//! Much of what we print was written by an agent or a test, so control characters never
//! reach the terminal. A closed pipe is not an error.

use std::fmt::Display;
use std::io::{self, Write};

use serde::Serialize;

/// Prints a line on standard output.
pub fn say(text: impl Display) {
    let _ = writeln!(io::stdout().lock(), "{}", printable(&text.to_string()));
}

/// Prints a value as one line of JSON.
pub fn json(value: &impl Serialize) -> anyhow::Result<()> {
    let line = serde_json::to_string(value)?;
    let _ = writeln!(io::stdout().lock(), "{line}");
    Ok(())
}

/// Passes on, unchanged, what a program that we stand in for has printed.
pub fn pass_on(output: &[u8]) {
    let mut stdout = io::stdout().lock();
    let _ = stdout.write_all(output).and_then(|()| stdout.flush());
}

pub fn warn(text: impl Display) {
    note(format_args!("warning: {text}"));
}

pub fn error(text: impl Display) {
    note(format_args!("error: {text}"));
}

/// Prints a line on standard error.
pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr().lock(), "{}", printable(&text.to_string()));
}

/// Rewrites the last line of a terminal, without wrapping. An empty text clears it.
pub fn live(text: &str) {
    let _ = write!(io::stderr().lock(), "\r\x1b[2K\x1b[?7l{}\x1b[?7h", printable(text));
}

fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', "")
}
