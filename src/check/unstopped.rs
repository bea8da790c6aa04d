//! A form of a lint command that goes on after a step has failed.
//!
//! `eslint . && tsc` stops at an old finding of its first step, which would hide a new one of its
//! second. This form is only for listing findings, since its exit status says nothing.

use std::path::{Path, PathBuf};

use crate::runners::project::Project;
use crate::syntax::shell::{self, Joint, Step};
use crate::syntax::text::{listed, shell_word};

/// How deep package scripts that call each other are followed.
const MAX_DEPTH: usize = 4;

/// `None` if nothing in the command is known to stop early.
pub fn command(line: &str, root: &Path) -> Option<String> {
    unstopped(line, root.to_owned(), 0)
}

fn unstopped(line: &str, mut folder: PathBuf, depth: usize) -> Option<String> {
    let steps = shell::steps(line);
    let is_plain = |step: &Step| {
        let is_compound = step.words.first().is_none_or(|word| listed("if for while case {", word));
        !step.is_grouped
            && !is_compound
            && matches!(step.joint, Joint::And | Joint::Then | Joint::Line)
    };
    if depth > MAX_DEPTH || !steps.iter().all(is_plain) {
        return None;
    }
    let mut lines = Vec::new();
    let mut differs = false;
    for step in &steps {
        let words: Vec<_> = step.words.iter().map(String::as_str).collect();
        let text = step.text.trim();
        if let ["cd", inner] = words[..] {
            folder.push(inner);
            lines.push(format!("{text} || exit"));
            continue;
        }
        let other = match words[..] {
            ["make", ..] => Some(format!("{text} --ignore-errors")),
            // After an error, Cargo finishes only the targets that happen to have started.
            ["cargo", verb @ ("clippy" | "check" | "build"), ..]
                if !words.contains(&"--keep-going") =>
            {
                Some(text.replacen(verb, &format!("{verb} --keep-going"), 1))
            }
            ["turbo", ..] => Some(format!("{text} --continue")),
            ["pnpm", ..] if words.iter().any(|word| listed("-r --recursive --filter", word)) => {
                Some(text.replacen("pnpm", "pnpm --no-bail", 1))
            }
            ["npm" | "pnpm" | "yarn" | "bun", "run", name] | ["pnpm" | "yarn", name] => {
                script(name, &folder, depth)
            }
            _ => None,
        };
        differs |= other.is_some() || step.joint == Joint::And;
        lines.push(other.unwrap_or_else(|| text.to_owned()));
    }
    differs.then(|| lines.join("\n"))
}

/// A package script, with the programs that its package manager would put on the `PATH`.
fn script(name: &str, folder: &Path, depth: usize) -> Option<String> {
    let body = unstopped(&Project::at(folder).package_script(name)?, folder.to_owned(), depth + 1)?;
    let programs = folder.ancestors().map(|folder| folder.join("node_modules/.bin"));
    let path = std::env::join_paths(programs.filter(|folder| folder.is_dir())).ok()?;
    match path.to_str()? {
        "" => Some(format!("({body})")),
        path => Some(format!("(export PATH={}:$PATH\n{body})", shell_word(path))),
    }
}
