//! Every git command is built here, free of the repository variables that we may inherit.
//!
//! Settings such as `core.worktree` can point git at any folder. So a command that may remove or
//! overwrite files is refused unless it was built with [`Git::in_own_work_tree`].

use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};

use super::git_variables::REPOSITORY_VARIABLES;
use super::{files, names, owned, process};

/// How long git may take, with the filters and hooks that it runs, unless the caller allows more.
const PATIENCE: Duration = Duration::from_secs(30);

/// Variables that change which files a path names.
const PATHSPEC_VARIABLES: [&str; 4] =
    ["GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"];

/// The commands that can remove or overwrite the files of a work tree.
const WRITING_COMMANDS: &str = "am apply checkout checkout-index cherry-pick clean merge mv pull \
    rebase reset restore revert rm sparse-checkout stash submodule switch";

/// One git command.
pub struct Git {
    command: Command,
    input: Option<Vec<u8>>,
    accepted: i32,
    patience: Duration,
    /// The folder of ours that was named as the work tree.
    own_work_tree: Option<PathBuf>,
}

impl Git {
    pub fn at(folder: &Path) -> Self {
        let mut command = Command::new("git");
        command.current_dir(folder).env("LC_ALL", "C").env("GIT_TERMINAL_PROMPT", "0");
        for name in REPOSITORY_VARIABLES.into_iter().chain(PATHSPEC_VARIABLES) {
            command.env_remove(name);
        }
        Self { command, input: None, accepted: 0, patience: PATIENCE, own_work_tree: None }
    }

    /// Git that may change the files in `top`, which must be a folder of ours. The repository and
    /// the work tree are both named, so neither a `.git` file nor a setting can redirect it.
    pub fn in_own_work_tree(top: &Path, git_dir: &Path) -> Result<Self> {
        let top = owned::prove(top)?;
        let git = Self::at(&top).env("GIT_DIR", git_dir).env("GIT_WORK_TREE", &top);
        Ok(Self { own_work_tree: Some(top), ..git })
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

    /// The input of a command that has `-z --stdin`.
    pub fn paths(self, paths: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let ended = |path: &str| names::bytes(path).into_iter().chain([0]);
        self.input(Vec::from_iter(paths.into_iter().flat_map(|path| ended(path.as_ref()))))
    }

    /// Takes this exit code as a success too.
    pub fn accept(mut self, code: i32) -> Self {
        self.accepted = code;
        self
    }

    pub fn patience(mut self, patience: Duration) -> Self {
        self.patience = patience;
        self
    }

    /// Leaves out the settings of the user and of the machine.
    pub fn without_settings(mut self) -> Self {
        for name in ["GIT_CONFIG_COUNT", "GIT_CONFIG_PARAMETERS"] {
            self.command.env_remove(name);
        }
        self.env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1")
    }

    /// Standard output. A failure becomes an error that quotes git.
    pub fn bytes(mut self) -> Result<Vec<u8>> {
        if self.writes_files() {
            self.prove_work_tree()?;
        }
        let stdin = if self.input.is_some() { Stdio::piped() } else { Stdio::null() };
        self.command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mark = process::fresh_mark();
        process::add_mark(&mut self.command, &mark);
        let mut child = self.command.spawn().context("cannot run git; is it installed?")?;
        let Some(output) = finish(&mut child, self.input.take(), self.patience)? else {
            process::end_marked(&mark);
            let _ = child.kill().and_then(|()| child.try_wait());
            bail!(
                "`{}` did not end within {} seconds; one of the repository's filters or hooks may hang",
                self.line(),
                self.patience.as_secs()
            );
        };
        if !output.status.success() && output.status.code() != Some(self.accepted) {
            let said = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
            bail!("`{}` failed: {}", self.line(), String::from_utf8_lossy(said).trim());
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

    /// Standard output as one path.
    pub fn path(self) -> Result<PathBuf> {
        Ok(names::path(names::text(&self.bytes()?).trim_end_matches(['\r', '\n'])))
    }

    pub fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    fn writes_files(&self) -> bool {
        let mut args = self.command.get_args().map(OsStr::to_string_lossy);
        while let Some(arg) = args.next() {
            match &*arg {
                "-c" | "-C" => _ = args.next(),
                option if option.starts_with('-') => {}
                "read-tree" => return args.any(|arg| arg == "-u"),
                "worktree" => return args.any(|arg| ["move", "prune", "remove"].contains(&&*arg)),
                name => return WRITING_COMMANDS.split(' ').any(|writing| writing == name),
            }
        }
        false
    }

    /// Asks git, with this command's variables, which work tree it is about to use.
    fn prove_work_tree(&self) -> Result<()> {
        let Some(top) = &self.own_work_tree else {
            bail!("`{}` was not run, since it names no work tree of loophook's", self.line());
        };
        let mut question = Self::at(top).args(["rev-parse", "--show-toplevel"]);
        let variables = self.command.get_envs();
        question.command.envs(variables.filter_map(|(name, value)| Some((name, value?))));
        let seen = owned::prove(&question.path()?)?;
        ensure!(seen == *top, "`{}` was not run: it would act on {}", self.line(), seen.display());
        Ok(())
    }

    fn line(&self) -> String {
        let args: Vec<_> = self.command.get_args().map(OsStr::to_string_lossy).collect();
        format!("git {}", args.join(" "))
    }
}

/// `None` if the time runs out. Nobody waits for the threads, which a stray process could hold.
fn finish(
    child: &mut Child,
    input: Option<Vec<u8>>,
    limit: Duration,
) -> io::Result<Option<Output>> {
    let deadline = Instant::now() + limit;
    let left = || deadline.saturating_duration_since(Instant::now());
    if let Some((mut stdin, input)) = child.stdin.take().zip(input) {
        std::thread::Builder::new().spawn(move || stdin.write_all(&input))?;
    }
    let pipes = [drain(child.stdout.take())?, drain(child.stderr.take())?];
    let [Ok(stdout), Ok(stderr)] = pipes.map(|pipe| pipe.recv_timeout(left())) else {
        return Ok(None);
    };
    // The pipes close an instant before the process can be reaped.
    let mut nap = Duration::from_micros(20);
    loop {
        match child.try_wait()? {
            Some(status) => return Ok(Some(Output { status, stdout: stdout?, stderr: stderr? })),
            None if left().is_zero() => return Ok(None),
            None => std::thread::sleep(nap.min(left())),
        }
        nap *= 2;
    }
}

fn drain(pipe: Option<impl Read + Send + 'static>) -> io::Result<Receiver<io::Result<Vec<u8>>>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        let mut all = Vec::new();
        sender.send(pipe.map_or(Ok(0), |mut pipe| pipe.read_to_end(&mut all)).map(|_| all))
    })?;
    Ok(receiver)
}

/// A complaint, if git is too old for `--path-format`.
pub fn too_old() -> Option<String> {
    super::version::Version([2, 31, 0]).demand_of(Path::new("git"))
}

/// The real top of the repository that holds `folder`, or else the folder itself.
pub fn top_of(folder: &Path) -> Result<PathBuf> {
    let top = Repository::holding(folder).map(|repository| repository.top);
    Ok(files::canonical(top.as_deref().unwrap_or(folder))?)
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
        let output = Git::at(folder).arg("rev-parse").args(query).bytes().ok()?;
        let output = names::text(&output);
        let mut paths = output.lines().map(names::path);
        // An older git echoes the flag that it does not know, and gives relative paths.
        let mut next = || match paths.find(|path| path.as_os_str() != query[0])? {
            path if path.is_absolute() => Some(path),
            path => files::canonical(folder.join(path)).ok(),
        };
        Some(Self { top: next()?, git_dir: next()?, common_dir: next()? })
    }

    /// Like [`Self::find`], unless the repository ignores the folder.
    pub fn holding(folder: &Path) -> Option<Self> {
        Self::find(folder).filter(|repository| repository.holds(folder))
    }

    /// False for a folder that it ignores, as a repository of dotfiles ignores a home folder.
    pub fn holds(&self, folder: &Path) -> bool {
        self.top == folder || Git::at(folder).args(["check-ignore", "."]).run().is_err()
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_deletes_runs_only_in_a_folder_of_ours() {
        let folder = tempfile::tempdir().unwrap();
        let (top, git_dir) = (folder.path(), folder.path().join(".git"));
        Git::at(top).args(["init", "-q"]).run().unwrap();
        fs_err::write(top.join("draft"), "").unwrap();
        let clean = ["-c", "core.quotePath=false", "clean", "-fq", "draft"];
        assert!(Git::at(top).args(clean).run().is_err());
        assert!(Git::in_own_work_tree(top, &git_dir).is_err());
        assert!(top.join("draft").exists());

        owned::adopt(top).unwrap();
        Git::in_own_work_tree(top, &git_dir).unwrap().args(clean).run().unwrap();
        assert!(!top.join("draft").exists());
    }

    #[test]
    fn a_git_that_hangs_is_ended_with_its_filter() {
        let folder = tempfile::tempdir().unwrap();
        let git = || Git::at(folder.path());
        git().args(["init", "-q"]).run().unwrap();
        fs_err::write(folder.path().join(".gitattributes"), "* filter=art").unwrap();
        // The shell must outlive a `sleep` that is signalled before it.
        let filter =
            "filter.art.clean=trap 'touch ended; exit' TERM; sleep 20 & wait; sleep 20 & wait";
        let add = git().args(["-c", filter, "add", "."]).patience(Duration::from_secs(2));
        let error = add.run().unwrap_err().to_string();
        assert!(error.contains("did not end within 2 seconds"), "{error}");
        assert!(folder.path().join("ended").exists());
    }
}
