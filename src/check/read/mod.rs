//! Reads a command's output as evidence.

use std::path::Path;

use crate::model::evidence::{Outcome, Reading};
use crate::model::text::{clip, plain};
use crate::sys::files::sha256;

/// A finished command.
pub struct Output<'a> {
    pub command: &'a str,
    pub exit: i32,
    /// Standard output and standard error, merged. It may hold colour.
    pub text: &'a str,
    /// The project, if known.
    pub root: Option<&'a Path>,
    /// The contents of the JUnit XML files that this run wrote.
    pub reports: &'a [String],
}

pub fn read(output: &Output) -> Reading {
    let text = plain(output.text);
    let outcome = match output.exit {
        0 => Outcome::Pass,
        127 => Outcome::Broken,
        _ => Outcome::Fail,
    };
    Reading {
        outcome,
        why: format!("the command exited {}", output.exit),
        excerpt: clip(text.trim(), 2000).into(),
        fingerprint: sha256(text.as_bytes()),
        ..Reading::default()
    }
}

/// The lines that readers need from a block that is dropped from the middle of a huge output.
pub fn telling_lines(block: &str) -> Vec<&str> {
    block.lines().filter(|line| line.contains("FAIL") || line.contains(" passed")).collect()
}
