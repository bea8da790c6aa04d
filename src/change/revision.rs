//! A project's own files as a commit has them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};

use super::scope::Scope;
use super::walk::{MANIFESTS, OUTPUT, is_foreign};
use super::words::{file_name, folder, folders, join, listed};
use crate::sys::git::Git;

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
        let entries = git().args(["ls-tree", "-r", "-z", &commit]).fields()?;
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
            named.iter().any(|name| name == path) || !folders(path).any(is_left_out)
        })
    }

    /// What git takes for changed or new since the commit, each with the bytes that it had.
    pub fn touched(&self) -> Result<BTreeMap<String, Option<Vec<u8>>>> {
        let git = || Git::at(self.root).args(["-c", "diff.autoRefreshIndex=false"]);
        let diff = ["diff", "--name-only", "--relative", "--no-renames", "-z", &self.commit, "--"];
        let mut paths = git().args(diff).fields()?;
        paths.extend(git().args(["ls-files", "-z", "--others", "--exclude-standard"]).fields()?);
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
