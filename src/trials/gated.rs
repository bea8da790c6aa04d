//! Keeping gated commands, such as `git push` and `npm publish`, from running in a trial.
//!
//! Each installed program that a gate names gets a shim at the front of the `PATH`. A shim runs
//! the real program at once, unless a word of a gated command is among its arguments. Then it first
//! asks `loophook trial-gate`, which applies the same gates as the hook.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::compose;
use crate::gates;
use crate::model::definition::Definition;
use crate::runners::shim;
use crate::syntax::shell::Command;
use crate::syntax::text::shell_word;
use crate::sys::{console, files};

/// The command that a shim calls. It is not for people, so the help does not list it.
pub const COMMAND: &str = "trial-gate";

/// Lists the folders in which a trial may make a repository and push to it.
const PUSHABLE: &str = "LOOPHOOK_TRIAL_FOLDERS";

const SHIMS: &str = "gates";
const GATES_FILE: &str = "gates.json";
const REFUSAL_FILE: &str = "refused";

/// Writes a shim for each gated program on `path`, and gives their folder, which is in `scratch`.
pub fn install(scratch: &Path, human_gates: &[String], path: &OsStr) -> Result<PathBuf> {
    // A loop may let its agent push, but old code that pushes by accident is never wanted.
    let names = [&Definition::default().human_gates, human_gates].concat();
    files::write_scratch(&scratch.join(GATES_FILE), serde_json::to_vec(&names)?)?;
    let folder = scratch.join(SHIMS);
    fs_err::create_dir_all(&folder)?;
    let mut watched = gates::telltale_words(&names);
    for (program, word) in compose::PROGRAMS {
        watched.entry(program.into()).or_default().insert(word.into());
    }
    for (program, words) in watched {
        // A shim for a program that is not installed would mislead a test that looks for it.
        if let Ok(real) = which::which_in(&program, Some(path), scratch) {
            shim::write(&folder, &program, &real, &question(scratch, &program, &words)?)?;
        }
    }
    Ok(folder)
}

/// The variable that lets tests push to repositories of their own in these folders.
pub fn allow_pushes_into(folders: &[PathBuf]) -> Result<(String, OsString)> {
    Ok((PUSHABLE.into(), std::env::join_paths(folders)?))
}

pub fn last_refusal(scratch: &Path) -> Option<String> {
    std::fs::read_to_string(scratch.join(REFUSAL_FILE)).ok()
}

/// The line of a shim that asks whether the program may run.
fn question(scratch: &Path, program: &str, words: &BTreeSet<String>) -> Result<String> {
    let patterns: Vec<_> = words.iter().map(|word| format!("*{}*", shell_word(word))).collect();
    let patterns = if words.contains("") { "*".into() } else { patterns.join("|") };
    let (loophook, scratch) = (shim::quoted(&std::env::current_exe()?), shim::quoted(scratch));
    let program = shell_word(program);
    Ok(format!(
        r#"case $* in {patterns}) {loophook} {COMMAND} {scratch} {program} "$@" </dev/null || exit ;; esac"#
    ))
}

/// `loophook trial-gate SCRATCH PROGRAM ARGUMENT...` succeeds if the program may run.
pub fn main(arguments: impl Iterator<Item = OsString>) -> ExitCode {
    let refusal = match objection(arguments) {
        Ok(None) => return ExitCode::SUCCESS,
        Ok(Some(what)) => format!("loophook: {what} is not allowed in a trial."),
        Err(error) => format!("loophook: cannot tell whether a trial may run this: {error:#}"),
    };
    console::note(refusal);
    ExitCode::FAILURE
}

fn objection(mut arguments: impl Iterator<Item = OsString>) -> Result<Option<String>> {
    let scratch = PathBuf::from(arguments.next().context("no copy was named")?);
    let names: Vec<String> = serde_json::from_slice(&fs_err::read(scratch.join(GATES_FILE))?)?;
    let words = arguments.map(|word| word.to_string_lossy().into_owned()).collect();
    let command = Command { words, ..Command::default() };
    compose::note_use(&scratch, &command)?;
    let mut pushable = vec![scratch.clone()];
    pushable.extend(std::env::var_os(PUSHABLE).iter().flat_map(std::env::split_paths));
    let objection = gates::in_trial(&names, &command, &std::env::current_dir()?, &pushable);
    if let Some(what) = &objection {
        fs_err::write(scratch.join(REFUSAL_FILE), what)?;
    }
    Ok(objection)
}
