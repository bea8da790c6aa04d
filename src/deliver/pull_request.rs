//! Pushing one of our branches, and keeping one pull request open for it.
//!
//! A push may replace only commits that we have seen there.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use crate::deliver::branch;
use crate::report::markdown;
use crate::report::pull_request::PullRequest;
use crate::syntax::text::bullets;
use crate::sys::gh;
use crate::sys::git::Git;
use crate::tree::worktree::{self, Submodule};

/// The pull request for one of our branches. We push to no other repository, so work in a submodule
/// makes it a draft that says what to push first. Merged as it is, it would break every clone.
pub fn of_branch(
    root: &Path,
    branch: &str,
    title: &str,
    body: &str,
    is_draft: bool,
) -> Result<PullRequest> {
    let unpublished = worktree::unpublished_submodules(root, &format!("refs/heads/{branch}"))?;
    if unpublished.is_empty() {
        return Ok(PullRequest::new(title, body, is_draft));
    }
    let line = |Submodule { path, commit }: &Submodule| {
        format!("{}: `{commit:.12}`, on `loophook/work/{commit:.12}`", markdown::code(path))
    };
    let body = format!(
        "**This cannot be checked out yet.** It needs commits in submodules that have not been \
         pushed. Push each from your copy of the submodule, then mark this as ready.\n\n{}\n{body}",
        bullets(unpublished.iter().map(line))
    );
    Ok(PullRequest::new(title, &body, true))
}

/// A local branch, and its namesake on the remote.
pub struct Outlet<'a> {
    root: &'a Path,
    branch: &'a str,
    remote: String,
    /// Among several remotes, `gh` might choose another.
    repository: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct OpenPullRequest {
    url: String,
    is_draft: bool,
    is_cross_repository: bool,
}

impl<'a> Outlet<'a> {
    pub fn of(root: &'a Path, branch: &'a str) -> Result<Self> {
        let ask = |args: &[&str]| Git::at(root).args(args).text();
        let remotes = ask(&["remote"])?;
        let remotes: Vec<_> = remotes.lines().collect();
        let chosen = ask(&["config", "remote.pushDefault"]).unwrap_or("origin".into());
        let remote = match remotes[..] {
            [] => bail!("--pr needs a remote; add one with `git remote add origin URL`"),
            [only] => only.to_owned(),
            _ if remotes.contains(&&*chosen) => chosen,
            _ => bail!("--pr cannot choose a remote; run `git config remote.pushDefault NAME`"),
        };
        let url = || ask(&["remote", "get-url", "--push", "--", &remote]);
        let repository = (remotes.len() > 1).then(url).transpose()?;
        Ok(Self { root, branch, remote, repository })
    }

    /// Finds out now what would fail in the morning, and takes in what others have pushed.
    /// Gives a warning, if there is one.
    pub fn rehearse(&self) -> Result<Option<String>> {
        let Self { branch, remote, .. } = self;
        self.open_one().context("--pr needs the GitHub CLI, logged in with `gh auth login`")?;
        let dry_run = ["push", "--dry-run", "--no-verify", "--force", "--", remote];
        let pushed = self.git().args(dry_run).arg(format!("HEAD:{}", self.head())).run();
        pushed.with_context(|| format!("--pr cannot push to {remote}"))?;
        if let Some(theirs) = self.on_remote(branch)? {
            match self.resolve(&self.head()) {
                Some(ours) if self.may_replace(&theirs, &ours) => {}
                Some(ours) if !self.is_in(&ours, &theirs) => bail!(self.diverged()),
                _ => {
                    self.git().args(["branch", "--force", branch, &theirs]).run()?;
                    self.remember(&theirs)?;
                }
            }
        }
        let base = self.base()?;
        let is_pushed = base.is_some_and(|(_, tip)| self.is_in("HEAD", &tip))
            || !self.git().args(["branch", "--remotes", "--contains"]).text()?.is_empty();
        Ok((!is_pushed).then(|| format!("--pr will also publish your commits that {remote} lacks")))
    }

    /// Gives the pull request's address.
    pub fn publish(&self, text: &PullRequest) -> Result<String> {
        let Self { branch, remote, .. } = self;
        let ours = self.resolve(&self.head()).with_context(|| format!("{branch} is gone"))?;
        let theirs = self.on_remote(branch)?;
        ensure!(theirs.iter().all(|theirs| self.may_replace(theirs, &ours)), self.diverged());
        let open = self.open_one()?;
        // Before the push, or auto-merge could take work that did not pass.
        if let Some(open) = open.as_ref().filter(|open| text.is_draft && !open.is_draft) {
            self.gh(&["ready", &open.url, "--undo"])?;
        }
        let lease = format!("--force-with-lease={}:{}", self.head(), theirs.unwrap_or_default());
        let push = ["push", "--no-follow-tags", &lease, "--", remote];
        self.git().args(push).arg(format!("{ours}:{}", self.head())).run()?;
        self.remember(&ours)?;

        let body = tempfile::NamedTempFile::new()?;
        fs_err::write(&body, &text.body)?;
        let path = body.path().to_string_lossy();
        let words = ["--title", &text.title, "--body-file", &path];
        let Some(open) = open else {
            let base = self.base()?;
            let mut create = [&["create", "--head", branch], &words[..]].concat();
            create.extend(base.iter().flat_map(|(name, _)| ["--base", name]));
            if text.is_draft {
                create.push("--draft");
            }
            return Ok(self.gh(&create)?.lines().last().unwrap_or_default().to_owned());
        };
        self.rewrite(&open.url, &text.title, &path)?;
        if open.is_draft && !text.is_draft {
            self.gh(&["ready", &open.url])?;
        }
        Ok(open.url)
    }

    /// `gh pr edit` would do, but before about 2.82 it asks for classic projects, which GitHub refuses.
    fn rewrite(&self, url: &str, title: &str, body_file: &str) -> Result<()> {
        let [_, "", host, owner, name, "pull", number] = url.split('/').collect::<Vec<_>>()[..]
        else {
            bail!("gh gave `{url}`, which is not the address of a pull request");
        };
        let endpoint = format!("repos/{owner}/{name}/pulls/{number}");
        let title = format!("title={title}");
        let body = format!("body=@{body_file}");
        let patch =
            ["api", &endpoint, "--hostname", host, "-X", "PATCH", "-f", &title, "-F", &body];
        gh::run(self.root, patch).map(drop)
    }

    /// A fork's branch of the same name is not ours.
    fn open_one(&self) -> Result<Option<OpenPullRequest>> {
        let fields = "url,isDraft,isCrossRepository";
        let list =
            self.gh(&["list", "--head", self.branch, "--state", "open", "--json", fields])?;
        let list: Vec<OpenPullRequest> =
            serde_json::from_str(&list).context("gh printed no list")?;
        Ok(list.into_iter().find(|open| !open.is_cross_repository))
    }

    /// The user's branch and its tip on the remote. Without one, GitHub's default is the base.
    fn base(&self) -> Result<Option<(String, String)>> {
        let name = self.git().args(["branch", "--show-current"]).text()?;
        Ok(self.on_remote(&name)?.map(|tip| (name, tip)))
    }

    /// A branch's tip on the remote, fetched.
    fn on_remote(&self, branch: &str) -> Result<Option<String>> {
        let name = format!("refs/heads/{branch}");
        let heads = self.git().args(["ls-remote", "--", &self.remote, &name]).text()?;
        let tip = heads.lines().find_map(|line| line.strip_suffix(&name)?.strip_suffix('\t'));
        if tip.is_some_and(|tip| self.resolve(tip).is_none()) {
            let fetch = ["fetch", "--no-tags", "--no-write-fetch-head", "--", &self.remote, &name];
            self.git().args(fetch).run()?;
        }
        Ok(tip.map(str::to_owned))
    }

    /// A branch starts again after a squash merge, and a rejected task leaves it.
    fn may_replace(&self, theirs: &str, ours: &str) -> bool {
        self.is_in(theirs, ours)
            || self.is_in(theirs, "HEAD")
            || self.resolve(&self.seen()).is_some_and(|seen| seen == theirs)
    }

    fn remember(&self, commit: &str) -> Result<()> {
        self.git().args(["update-ref", &self.seen(), commit]).run()
    }

    fn diverged(&self) -> String {
        let Self { branch, remote, .. } = self;
        format!("{branch} on {remote} has someone's commits that yours lacks; merge them into it")
    }

    fn head(&self) -> String {
        format!("refs/heads/{}", self.branch)
    }

    fn seen(&self) -> String {
        format!("refs/loophook/seen/{}", self.branch)
    }

    fn resolve(&self, revision: &str) -> Option<String> {
        branch::resolve(self.root, revision)
    }

    fn is_in(&self, commit: &str, history: &str) -> bool {
        branch::is_ancestor(self.root, commit, history)
    }

    /// With the user's hooks, which upload large files and look for secrets.
    fn git(&self) -> Git {
        Git::at(self.root).patience(Duration::from_mins(30))
    }

    fn gh(&self, args: &[&str]) -> Result<String> {
        let repository = self.repository.iter().flat_map(|url| ["--repo", url]);
        gh::run(self.root, ["pr"].into_iter().chain(args.iter().copied()).chain(repository))
    }
}
