//! Listing a project's own files, on disk or in a revision. Build output, installed packages and
//! nested repositories are left out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::harness::config::EXCLUDE;
use super::scope::{self, Scope};
use super::words::{file_name, folder, join, listed, matches};
use crate::sys::git::Git;
use crate::sys::names;

/// Folders that are never a project's own.
const FOREIGN: &str = "node_modules __pycache__ site-packages *.egg-info *.dist-info";

/// Folders that are output where they stand beside a manifest, and may be code elsewhere.
const OUTPUT: &str = "target build dist out coverage htmlcov vendor tmp log";

const MANIFESTS: &str = "Cargo.toml package.json pyproject.toml setup.py go.mod pom.xml \
    build.gradle build.gradle.kts Gemfile";

/// The hidden folders that hold configuration or scripts.
const HIDDEN_BUT_OURS: &str = ".cargo .config .mvn .ci .bundle";

/// What marks a nested repository, a virtual environment or a cache.
const MARKERS: &str = ".git pyvenv.cfg conda-meta .rustc_info.json";

/// The files that tools also look for in the folders above the one in which they run.
const INHERITED: &str = "conftest.py pytest.ini pyproject.toml setup.cfg tox.ini ruff.toml \
    .ruff.toml Cargo.toml clippy.toml .cargo/config.toml .cargo/config eslint.config.js \
    eslint.config.mjs .golangci.yml .rubocop.yml .gitignore .ignore";

/// What git ignored at the baseline. Whatever is ignored later is watched all the same.
#[derive(Default, Serialize, Deserialize)]
pub struct Ignored(BTreeSet<String>);

impl Ignored {
    pub fn ask_git(root: &Path) -> Self {
        let query =
            ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        let paths = fields(Git::at(root).args(query)).unwrap_or_default();
        Self(paths.iter().map(|path| path.trim_end_matches('/').to_owned()).collect())
    }

    pub fn holds(&self, path: &str) -> bool {
        let above = path.match_indices('/').map(|(end, _)| &path[..end]);
        above.chain([path]).any(|path| self.0.contains(path))
    }
}

/// The names in the output of a command that was given `-z`.
fn fields(git: Git) -> Result<Vec<String>> {
    Ok(names::text(&git.bytes()?).split_terminator('\0').map(str::to_owned).collect())
}

/// Whether a file lies among installed packages, or in the output at the project's top.
pub fn is_leaving(path: &str) -> bool {
    let mut folders = folder(path).split('/');
    folders.clone().any(|name| matches(FOREIGN, name))
        || folders.next().is_some_and(|top| listed(OUTPUT, top))
}

/// Whether a folder's name alone says that it is not the project's own.
fn is_foreign(path: &str, is_beside_manifest: bool) -> bool {
    let name = file_name(path);
    matches(FOREIGN, name)
        || (name.starts_with('.') && !listed(HIDDEN_BUT_OURS, name))
        || (listed(OUTPUT, name) && (is_beside_manifest || name == path))
}

/// The files under `root`. A folder that `was_watched` stays so, whatever is put into it.
///
/// Of the links to folders, those that lead to tests are followed if they are `linked`.
pub fn disk(
    root: &Path,
    scope: &Scope,
    ignored: &Ignored,
    linked: bool,
    was_watched: impl Fn(&str) -> bool,
) -> Vec<String> {
    let (mut files, mut folders) = (Vec::new(), vec![String::new()]);
    let mut followed = BTreeSet::new();
    let mut follows = |path: &str| {
        let link = root.join(names::path(path));
        let home = link.parent().and_then(|folder| folder.canonicalize().ok()).unwrap_or_default();
        let is_new = |target: PathBuf| !home.starts_with(&target) && followed.insert(target);
        let leads_to_tests = scope::is_in_tests(&format!("{path}/")) || scope.enters(path);
        linked && leads_to_tests && link.is_dir() && link.canonicalize().is_ok_and(is_new)
    };
    while let Some(folder) = folders.pop() {
        let entries = std::fs::read_dir(root.join(names::path(&folder))).into_iter().flatten();
        let entries: Vec<_> = (entries.flatten())
            .filter_map(|entry| {
                Some((names::text(entry.file_name().as_encoded_bytes()), entry.file_type().ok()?))
            })
            .collect();
        let holds = |names: &str| {
            names.split(' ').any(|wanted| entries.iter().any(|(name, _)| name == wanted))
        };
        if !folder.is_empty() && holds(MARKERS) && !was_watched(&folder) && !scope.enters(&folder) {
            continue;
        }
        let has_manifest = holds(MANIFESTS);
        for (name, kind) in entries {
            let path = if folder.is_empty() { name } else { format!("{folder}/{name}") };
            let is_output =
                || ignored.0.contains(&path) && !scope::is_in_tests(&format!("{path}/"));
            if !(kind.is_dir() || kind.is_symlink() && follows(&path)) {
                files.push(path);
            } else if !(is_foreign(&path, has_manifest) || is_output()) || scope.enters(&path) {
                folders.push(path);
            }
        }
    }
    files
}

/// How far below the top of its repository a folder lies.
pub fn depth(root: &Path) -> usize {
    root.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0)
}

/// Where tools may find configuration between `root` and the top of its repository.
pub fn above(root: &Path) -> Vec<String> {
    let levels = depth(root);
    let names = |level| INHERITED.split_ascii_whitespace().map(move |n| "../".repeat(level) + n);
    (1..=levels).flat_map(names).chain(["../".repeat(levels) + EXCLUDE]).collect()
}

/// The regular files of a commit that lie under the root.
pub struct Revision<'a> {
    root: &'a Path,
    pub commit: String,
    objects: BTreeMap<String, String>,
}

impl<'a> Revision<'a> {
    pub fn list(root: &'a Path, revision: &str) -> Result<Self> {
        let git = || Git::at(root);
        git().args(["rev-parse", "--git-dir"]).run().with_context(|| {
            format!("{} is in no git repository, so it has no base to compare with", root.display())
        })?;
        let verify =
            ["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")];
        let commit = git().args(verify).text().ok().with_context(|| {
            format!("there is no commit `{revision}`; fetch it, or name another with --base")
        })?;
        let regular = |entry: &String| {
            let (about, path) = entry.split_once('\t').filter(|_| entry.starts_with("100"))?;
            Some((path.to_owned(), about.rsplit(' ').next()?.to_owned()))
        };
        let entries = fields(git().args(["ls-tree", "-r", "-z", &commit]))?;
        Ok(Self { root, commit, objects: entries.iter().filter_map(regular).collect() })
    }

    pub fn paths(&self, scope: &Scope) -> impl Iterator<Item = &str> {
        let is_left_out = move |path: &str| {
            let manifest = |name| self.objects.contains_key(&join(folder(path), name));
            let is_beside = listed(OUTPUT, file_name(path)) && MANIFESTS.split(' ').any(manifest);
            is_foreign(path, is_beside) && !scope.enters(path)
        };
        let named = scope.named_files();
        self.objects.keys().map(String::as_str).filter(move |path| {
            named.iter().any(|name| name == path)
                || !path.match_indices('/').any(|(end, _)| is_left_out(&path[..end]))
        })
    }

    /// What git takes for changed or new since the commit, each with the bytes that it had.
    pub fn touched(&self) -> Result<BTreeMap<String, Option<Vec<u8>>>> {
        let git = || Git::at(self.root).args(["-c", "diff.autoRefreshIndex=false"]);
        let diff = ["diff", "--name-only", "--relative", "--no-renames", "-z", &self.commit, "--"];
        let mut paths = fields(git().args(diff))?;
        paths.extend(fields(git().args(["ls-files", "-z", "--others", "--exclude-standard"]))?);
        let mut contents =
            self.read(&Vec::from_iter(paths.iter().map(String::as_str)))?.into_iter();
        let with_bytes = |path: String| {
            let bytes = self.objects.get(&path).and_then(|_| contents.next());
            (path, bytes)
        };
        Ok(paths.into_iter().map(with_bytes).collect())
    }

    /// The content of each of these files that the commit has.
    pub fn read(&self, paths: &[&str]) -> Result<Vec<Vec<u8>>> {
        let objects = paths.iter().filter_map(|path| self.objects.get(*path));
        let input: String = objects.flat_map(|object| [object, "\n"]).collect();
        if input.is_empty() {
            return Ok(Vec::new());
        }
        let output = Git::at(self.root).args(["cat-file", "--batch"]).input(input).bytes()?;
        let (mut rest, mut contents) = (output.as_slice(), Vec::new());
        while !rest.is_empty() {
            let (content, left) = next_object(rest).context("git cannot read the base's files")?;
            contents.push(content.to_vec());
            rest = left;
        }
        Ok(contents)
    }
}

/// `<id> blob <size>\n<content>\n`
fn next_object(output: &[u8]) -> Option<(&[u8], &[u8])> {
    let (header, rest) = output.split_at(output.iter().position(|byte| *byte == b'\n')?);
    let size: usize = str::from_utf8(header).ok()?.rsplit(' ').next()?.parse().ok()?;
    Some((rest.get(1..=size)?, rest.get(size + 2..)?))
}

/// The digest of the file that a Git LFS pointer stands for.
pub fn large_file_digest(pointer: &[u8]) -> Option<String> {
    let rest = str::from_utf8(pointer.strip_prefix(b"version https://git-lfs")?).ok()?;
    rest.lines().find_map(|line| line.strip_prefix("oid sha256:")).map(str::to_owned)
}
