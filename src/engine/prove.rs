//! Showing that a check can fail: green, red after a break, green again.
//!
//! All three happen in a copy of the project, so no interruption can leave the break behind.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::check::{self, Setting};
use crate::model::definition::Definition;
use crate::model::evidence::Outcome;
use crate::model::pass::Pass;
use crate::store::{proofs, skills};
use crate::syntax::text;
use crate::sys::files;
use crate::sys::git::{Git, Repository};
use crate::sys::process::{self, Exit, Tree};
use crate::workspace::snapshot::Snapshots;

const MAX_BYTES: u64 = 4 << 30;

/// Proves the loop's checks, telling `report` of each stage. An error says which one went wrong.
pub fn prove(
    definition: &Definition,
    root: &Path,
    breaking: &str,
    mut report: impl FnMut(&str, &Pass),
) -> Result<()> {
    let repository = Repository::find(root);
    let top = repository.as_ref().map_or(root, |repository| &repository.top);
    let commands =
        definition.contract().into_iter().map(|check| check.command).chain([breaking.to_owned()]);
    let from_home = skills::user_home()
        .and_then(|home| Some(top.strip_prefix(home).ok()?.display().to_string()));
    let from_home = from_home
        .into_iter()
        .flat_map(|rest| ["~", "$HOME", "${HOME}"].map(|home| format!("{home}/{rest}")));
    let spellings: Vec<_> = from_home.chain([top.display().to_string()]).collect();
    for command in commands {
        ensure!(
            !spellings.iter().any(|path| command.contains(path)),
            "`{command}` names {}, but it will run in a copy; use paths relative to the project",
            top.display()
        );
    }
    process::catch_interrupts();
    let scratch = tempfile::Builder::new().prefix("loophook-prove-").tempdir()?;
    let copy = Copy {
        top,
        repository: repository.as_ref(),
        folder: scratch.path().join(top.file_name().unwrap_or("project".as_ref())),
    };
    let root_copy = copy.folder.join(root.strip_prefix(top).unwrap_or(Path::new("")));

    let mut stage = |name: &str, breaking: Option<&str>| {
        copy.refresh()?;
        if let Some(command) = breaking {
            let original = Snapshots::create(
                top,
                repository.as_ref(),
                scratch.path().join(".snapshots"),
                scratch.path(),
            )?;
            leaving_alone(&original, || damage(command, &root_copy, definition))?;
        }
        run_checks(definition, &root_copy).inspect(|pass| report(name, pass))
    };
    let before = stage("before the break", None)?;
    let excerpts: String = before
        .checks
        .iter()
        .filter(|check| !check.hidden)
        .map(|check| &*check.reading.excerpt)
        .collect();
    ensure!(
        before.outcome == Outcome::Pass,
        "the check must be green before it can be broken; make it pass first. If it passes here, it \
         needs something outside {}, of which it got a copy\n{}",
        top.display(),
        excerpts.trim_end(),
    );
    match stage("after the break", Some(breaking))?.outcome {
        Outcome::Fail => {}
        Outcome::Pass => {
            bail!(
                "the break went unnoticed: it changed nothing, or the check does not measure what it changed"
            )
        }
        other => bail!(
            "the break left the check {other}, not red; break the code that it should measure"
        ),
    }
    let after = stage("after the undo", None)?;
    ensure!(
        after.outcome == Outcome::Pass,
        "the check stayed red: it is flaky, or the break reached outside the project"
    );
    proofs::record(
        root,
        definition,
        &format!("by loophook prove on {}", jiff::ZonedDateTime::now().date()),
    )
}

/// A break may still find its way to the real files, through a script or a variable.
fn leaving_alone(original: &Snapshots, work: impl FnOnce() -> Result<()>) -> Result<()> {
    let before = original.take()?;
    let result = work();
    let touched = original.changed(&before, &original.take()?)?;
    if touched.is_empty() {
        return result;
    }
    original.check_out(&before, &touched)?;
    bail!(
        "the break changed the real {}, which is undone; use paths relative to the project",
        text::some_of(&touched, 5)
    )
}

fn damage(command: &str, root: &Path, definition: &Definition) -> Result<()> {
    let mut said = Vec::new();
    let keep = |bytes: &[u8]| said.extend(bytes.iter().take(1000_usize.saturating_sub(said.len())));
    let mut command = process::bash(command, root);
    command.env("CLAUDE_PROJECT_DIR", root);
    match Tree::spawn(command)?.wait(definition.timeout.0, keep, || false)? {
        Exit::Code(0) => Ok(()),
        Exit::Code(code) => bail!(
            "the break failed with exit {code}: {}",
            text::one_line(&String::from_utf8_lossy(&said))
        ),
        Exit::TimedOut => bail!("the break did not end within {}", definition.timeout),
        Exit::Cancelled => bail!("interrupted; your files were not touched"),
    }
}

fn run_checks(definition: &Definition, root: &Path) -> Result<Pass> {
    // An editable install would otherwise import the original, which is never broken.
    let is_package = ["pyproject.toml", "setup.py"].iter().any(|file| root.join(file).exists());
    let inherited = std::env::var_os("PYTHONPATH").unwrap_or_default();
    let paths =
        [root.join("src"), root.to_owned()].into_iter().chain(std::env::split_paths(&inherited));
    let env = [("PYTHONPATH".into(), std::env::join_paths(paths)?)];
    let setting = Setting { env: if is_package { &env } else { &[] }, ..Setting::at(root) };
    let checked = check::run_all(&definition.contract(), &setting, None)?;
    let checked = checked.context("interrupted; your files were not touched")?;
    Ok(Pass::of(checked.into_iter().map(|checked| checked.result).collect()))
}

struct Copy<'a> {
    top: &'a Path,
    repository: Option<&'a Repository>,
    folder: PathBuf,
}

impl Copy<'_> {
    /// Makes the copy equal to the project again. Its own build caches stay, to save time.
    fn refresh(&self) -> Result<()> {
        for entry in files::if_present(fs_err::read_dir(&self.folder))?.into_iter().flatten() {
            let path = entry?.path();
            match path.symlink_metadata()?.is_dir() {
                true if is_build_cache(&path) => {}
                true => fs_err::remove_dir_all(path)?,
                false => fs_err::remove_file(path)?,
            }
        }
        let mut bytes = 0;
        files::copy_tree(self.top, &self.folder, |path| {
            let is_ours = self.folder.starts_with(path) && path != self.top;
            let is_wanted = !(is_ours
                || path.ends_with(".git")
                || path.ends_with("__pycache__")
                || is_build_cache(path));
            bytes +=
                path.symlink_metadata().map_or(0, |file| if is_wanted { file.len() } else { 0 });
            is_wanted && bytes <= MAX_BYTES && !process::interrupted()
        })?;
        ensure!(
            bytes <= MAX_BYTES,
            "{} holds more than {} GB, too much to copy",
            self.top.display(),
            MAX_BYTES >> 30
        );
        ensure!(!process::interrupted(), "interrupted; your files were not touched");

        let Some(repository) = self.repository else { return Ok(()) };
        let git_dir = self.folder.join(".git");
        Git::at(self.top)
            .args(["clone", "--quiet", "--bare", "--shared", "--", "."])
            .arg(&git_dir)
            .run()?;
        Git::at(&git_dir).args(["config", "core.bare", "false"]).run()?;
        Git::at(&git_dir).args(["config", "--remove-section", "remote.origin"]).run()?;
        files::if_present(fs_err::copy(repository.git_dir.join("index"), git_dir.join("index")))?;
        Ok(())
    }
}

fn is_build_cache(folder: &Path) -> bool {
    folder.join("CACHEDIR.TAG").exists() && !folder.join("pyvenv.cfg").exists()
}
