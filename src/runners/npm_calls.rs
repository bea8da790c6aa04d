//! What a command line runs through npm, pnpm, yarn or bun.

use std::path::Path;

use super::project::Project;
use crate::syntax::shell;
use crate::syntax::text::{listed, matches};

/// The text of the script that a command runs in `folder`, and how many of its words name it.
pub fn script_called(command: &shell::Command, folder: &Path) -> Option<(String, usize)> {
    if !listed("npm pnpm yarn bun", command.program()) {
        return None;
    }
    let length = if command.args().first()? == "run" { 3 } else { 2 };
    let name = command.words.get(length - 1)?;
    // Where there is no such script, all but npm run the installed program of that name.
    Some((Project::at(folder).package_script(name).unwrap_or(name.clone()), length))
}

/// A command with the `run` that its package manager lets one leave out. Only the usual names of
/// checks count, since a name such as `publish` means the manager's own command without `run`.
pub fn spelled_out(words: &[String]) -> Vec<&str> {
    let mut words: Vec<_> = words.iter().map(String::as_str).collect();
    let is_short = match words[..] {
        ["npm", "test"] => true,
        ["pnpm" | "yarn", script] => matches("test* lint* type*", script),
        _ => false,
    };
    if is_short {
        words.insert(1, "run");
    }
    words
}

/// The words after `npx` or its like, if they name a program that is installed for `folder`.
/// Any other would be downloaded.
pub fn installed_program<'a>(words: &'a [String], folder: &Path) -> Option<&'a [String]> {
    let rest = match words {
        [npx, flag, rest @ ..] if npx == "npx" && flag == "--no-install" => rest,
        [pnpm, exec, rest @ ..] if pnpm == "pnpm" && exec == "exec" => rest,
        [npx, rest @ ..] if npx == "npx" => rest,
        _ => return None,
    };
    let program = Path::new("node_modules/.bin").join(rest.first()?);
    folder.ancestors().any(|above| above.join(&program).exists()).then_some(rest)
}
