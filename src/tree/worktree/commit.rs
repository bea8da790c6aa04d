//! Committing the work in a worktree, and nothing but the work.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Record, Worktree, litter, upward};
use crate::model::snapshots::Diffstat;
use crate::sys::{files, names};

/// What only the caller knows of the files. Paths start at the top of the worktree.
#[derive(Default)]
pub struct Sieve<'a> {
    /// No change to these is committed.
    pub protected: &'a [String],
    /// The new files that the check wrote.
    pub written: &'a [String],
    /// A file that this text names is wanted, though its name is that of litter.
    pub asked: &'a str,
}

pub struct Saved {
    /// No branch has it yet.
    pub commit: String,
    /// Its only parent: the commit that was checked out, whatever the agent has committed since.
    pub base: String,
    pub diffstat: Diffstat,
    /// All that was left out, but for the dependencies and what the set-up made.
    pub left_out: Vec<String>,
}

impl Worktree {
    /// Makes one commit of the work, without litter, links to the user's checkout, or what the
    /// set-up or the check wrote, even if those are staged. No agent may be at work here.
    pub fn commit(&self, message: &str, sieve: &Sieve) -> Result<Saved> {
        self.mend_link()?;
        files::remove(&self.git_dir()?.join("index.lock"))?;
        let mut record = Record::of(&self.path);
        let head = || self.git()?.args(["rev-parse", "HEAD"]).text();
        let base = record.base.take().map_or_else(head, Ok)?;

        let staged = |kind| {
            self.git()?.args(["diff-index", "-z", "--cached", "--name-only", kind, &base]).fields()
        };
        let mut new: BTreeSet<_> = staged("--diff-filter=A")?.into_iter().collect();
        let mut untracked = staged("--diff-filter=D")?;
        self.git()?.args(["read-tree", "--reset", &base]).run()?;
        new.extend(self.git()?.args(["ls-files", "-z", "-o", "--exclude-standard"]).fields()?);
        new.retain(|path| !upward(path).any(|part| record.made.contains(part)));
        let mut edited = self.git()?.args(["ls-files", "-z", "--modified"]).fields()?;
        edited.retain(|path| {
            record.rewritten.get(path).is_none_or(|then| self.digest(path).as_ref() != Some(then))
        });

        // A file that was removed and then written anew is an edit, unless git is to ignore it.
        let ignored = self.git()?.args(["ls-files", "-z", "-ci", "--exclude-standard"]).fields()?;
        untracked.retain(|path| {
            (ignored.contains(path) || !edited.contains(path)) && !sieve.protected.contains(path)
        });

        let (mut work, mut left_out) = (Vec::new(), BTreeSet::new());
        for path in edited.iter().chain(&new) {
            let is_barred = sieve.protected.contains(path) || self.leads_back(path);
            let as_litter = || {
                let is_written = sieve.written.contains(path);
                let part = litter::part_of(path);
                let part = part.filter(|_| is_written || !sieve.asked.contains(path.as_str()));
                part.or(is_written.then_some(path.as_str())).filter(|_| new.contains(path))
            };
            match is_barred.then_some(path.as_str()).or_else(as_litter) {
                Some(part) => _ = left_out.insert(part.to_owned()),
                None => work.extend(names::bytes(path).into_iter().chain([0])),
            }
        }
        let stage = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
        self.git()?.args(stage).input(work).run()?;
        let untracked = untracked.iter().flat_map(|path| names::bytes(path).into_iter().chain([0]));
        let remove = ["update-index", "--force-remove", "-z", "--stdin"];
        self.git()?.args(remove).input(Vec::from_iter(untracked)).run()?;
        let commit = self.commit_index(&[&base], message)?;
        let diffstat = self.diffstat(&base, &commit)?;
        Ok(Saved { commit, base, diffstat, left_out: left_out.into_iter().collect() })
    }

    /// Makes a commit of the index. No branch moves.
    pub fn commit_index(&self, parents: &[&str], message: &str) -> Result<String> {
        let tree = self.git()?.arg("write-tree").text()?;
        let parents = parents.iter().flat_map(|parent| ["-p", parent]);
        self.git()?.args(["commit-tree", &tree]).args(parents).input(message).text()
    }

    pub(super) fn digest(&self, path: &str) -> Option<String> {
        std::fs::read(self.path.join(names::path(path))).ok().map(files::sha256)
    }

    /// Whether this is a link that, once merged, would lead to itself or to a worktree that is gone.
    fn leads_back(&self, path: &str) -> bool {
        let link = self.path.join(names::path(path));
        let Ok(target) = link.read_link() else { return false };
        let end = files::resolve_folders(&link.with_file_name("").join(&target));
        let is_in = |folder| end.starts_with(files::resolve(folder));
        if is_in(&self.path) { target.is_absolute() } else { is_in(&self.original) }
    }

    fn diffstat(&self, from: &str, to: &str) -> Result<Diffstat> {
        let mut stat = Diffstat::default();
        for line in self.git()?.args(["diff-tree", "-r", "--numstat", from, to]).text()?.lines() {
            // A binary file has dashes for its counts.
            let mut counts = line.split('\t').map(|count| count.parse::<u32>().unwrap_or(0));
            stat.files += 1;
            stat.added += counts.next().unwrap_or(0);
            stat.removed += counts.next().unwrap_or(0);
        }
        Ok(stat)
    }
}
