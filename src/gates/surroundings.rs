//! Where a command runs, and which paths its words name there.

use std::path::{Path, PathBuf};

use crate::syntax::shell::Command;
use crate::syntax::text::listed;
use crate::sys::files;

/// The commands that change the working folder, in a POSIX shell or in PowerShell.
const CHANGE_FOLDER: &str = "cd pushd chdir set-location sl push-location";

pub struct Surroundings<'a> {
    /// The project's folder.
    pub root: &'a Path,
    /// Our state folder.
    pub state: &'a Path,
    pub cwd: PathBuf,
}

impl Surroundings<'_> {
    /// Moves to the folder that the command changes to, if it is such a command.
    pub fn follow(&mut self, command: &Command) {
        if listed(CHANGE_FOLDER, &command.program().to_lowercase())
            && let Some(folder) = command.operands().next().and_then(|word| self.resolve(word))
        {
            self.cwd = folder;
        }
    }

    /// The path that a shell word names; `None` if it starts with a variable that we do not know.
    pub fn resolve(&self, word: &str) -> Option<PathBuf> {
        let (first, rest) = word.split_once('/').unwrap_or((word, ""));
        let start = match first.strip_prefix('$') {
            Some(variable) => self.value_of(variable.trim_matches(['{', '}']))?,
            None if first == "~" => std::env::home_dir()?,
            None => return Some(self.absolute(Path::new(word))),
        };
        Some(self.absolute(&start.join(rest)))
    }

    pub fn absolute(&self, path: &Path) -> PathBuf {
        files::tidy(&self.cwd.join(path))
    }

    /// PowerShell writes a variable of the environment as `$env:NAME`.
    fn value_of(&self, variable: &str) -> Option<PathBuf> {
        let name = match variable.split_once(':') {
            Some((drive, name)) if drive.eq_ignore_ascii_case("env") => name,
            _ => variable,
        };
        match name {
            "PWD" => Some(self.cwd.clone()),
            "HOME" | "USERPROFILE" => std::env::home_dir(),
            "LOOPHOOK_HOME" => Some(self.state.to_owned()),
            _ => std::env::var_os(name).map(PathBuf::from),
        }
    }
}

/// Whether `path` is `folder` or lies in it, once links are followed.
pub fn is_within(path: &Path, folder: &Path) -> bool {
    files::resolve(path).starts_with(files::resolve(folder))
}
