//! Every git command is built here, free of the repository variables that we may inherit.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};

use super::names;

/// Variables that would point git at another repository than the one in the working folder.
pub const REPOSITORY_VARIABLES: [&str; 7] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
];

/// One git command.
pub struct Git {
    command: Command,
    input: Option<Vec<u8>>,
    accepted: i32,
}

impl Git {
    pub fn at(folder: &Path) -> Self {
        let mut command = Command::new("git");
        command.current_dir(folder).env("LC_ALL", "C").env("GIT_TERMINAL_PROMPT", "0");
        for name in REPOSITORY_VARIABLES {
            command.env_remove(name);
        }
        Self { command, input: None, accepted: 0 }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = Some(input.into());
        self
    }

    /// Takes this exit code as a success too.
    pub fn accept(mut self, code: i32) -> Self {
        self.accepted = code;
        self
    }

    /// Standard output. A failure becomes an error that quotes git.
    pub fn bytes(mut self) -> Result<Vec<u8>> {
        let stdin = if self.input.is_some() { Stdio::piped() } else { Stdio::null() };
        self.command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self.command.spawn().context("cannot run git; is it installed?")?;
        let output = std::thread::scope(|scope| {
            if let Some((mut stdin, input)) = child.stdin.take().zip(self.input.take()) {
                scope.spawn(move || stdin.write_all(&input));
            }
            child.wait_with_output()
        })?;
        if !output.status.success() && output.status.code() != Some(self.accepted) {
            let args: Vec<_> = self.command.get_args().map(OsStr::to_string_lossy).collect();
            let said = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
            bail!("`git {}` failed: {}", args.join(" "), String::from_utf8_lossy(said).trim());
        }
        Ok(output.stdout)
    }

    /// Standard output as text, without the last line end.
    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end_matches(['\r', '\n']).to_owned())
    }

    /// The fields of an output that was asked for with `-z`.
    pub fn fields(self) -> Result<Vec<String>> {
        Ok(names::text(&self.bytes()?).split_terminator('\0').map(str::to_owned).collect())
    }

    pub fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }
}

/// Where a repository keeps its parts.
#[derive(Clone, Debug)]
pub struct Repository {
    pub top: PathBuf,
    pub git_dir: PathBuf,
    /// Shared by all worktrees.
    pub common_dir: PathBuf,
}

impl Repository {
    /// The repository that holds `folder`, if there is one and git is installed.
    pub fn find(folder: &Path) -> Option<Self> {
        let query = ["--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"];
        let output = Git::at(folder).arg("rev-parse").args(query).text().ok()?;
        let mut paths = output.lines().map(PathBuf::from);
        Some(Self { top: paths.next()?, git_dir: paths.next()?, common_dir: paths.next()? })
    }

    /// False for a folder that it ignores, as a repository of dotfiles ignores a home folder.
    pub fn holds(&self, folder: &Path) -> bool {
        self.top == folder || Git::at(folder).args(["check-ignore", "."]).run().is_err()
    }
}
