//! A review of this branch by an agent that has seen nothing of the work.
//!
//! A change is reviewed once. Its reply is kept, so asking again cannot fetch a luckier one.

mod reply;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

pub use self::reply::{Remark, Severity};
use super::provider::Provider;
use super::{Request, TurnOutcome, Watch, ask};
use crate::store;
use crate::sys::files;
use crate::sys::git::{Git, Repository};
use crate::tasks::loop_md::FILE_NAME;

const INSTRUCTIONS: &str = include_str!("../../../skill-templates/reviewer.md");
const DEFAULT_BRANCHES: [&str; 5] =
    ["origin/HEAD", "origin/main", "origin/master", "main", "master"];

/// About 100,000 tokens.
const MAX_DIFF_BYTES: usize = 400_000;

/// The findings on all that differs from where the branch left `base`, committed or not.
pub fn review(folder: &Path, base: Option<&str>, provider: &Provider) -> Result<Vec<Remark>> {
    let repository = Repository::find(folder).context("a review needs a git repository")?;
    let diff = diff(&repository, base)?;
    ensure!(!diff.is_empty(), "there is no change to review; name where it starts with --base REV");
    ensure!(
        diff.len() <= MAX_DIFF_BYTES,
        "the change is larger than {} kB, too much for one review; name a later --base",
        MAX_DIFF_BYTES / 1000
    );
    let prompt = format!("{INSTRUCTIONS}\n{}", crate::syntax::text::fenced(&diff));
    let key = format!("{:?} {} {:?} {prompt}", repository.top, provider.name, provider.model);
    let archive = store::home()?.join("reviews").join(&files::sha256(key)[..16]);
    let kept = archive.join("reply.md");
    let read = |reply: &str| reply::read(reply, &diff, |path| repository.top.join(path).is_file());
    if let Some(reply) = files::if_present(fs_err::read_to_string(&kept))? {
        return read(&reply);
    }
    let request = Request::new(provider, &repository.top, &prompt, &archive);
    let watch = Watch { cancelled: &|| false, progress: &|_| {} };
    let answer = ask(&Request { label: "reviewer", ..request }, &watch)?;
    match answer.outcome {
        TurnOutcome::Replied => {}
        TurnOutcome::Cancelled => bail!("the review was interrupted"),
        TurnOutcome::CutShort(why) | TurnOutcome::Failed(why) | TurnOutcome::OutOfTime(why) => {
            bail!(why)
        }
    }
    let findings = read(&answer.reply)
        .with_context(|| format!("the reply in {} is no review", archive.display()))?;
    files::write_atomic(&kept, &answer.reply)?;
    Ok(findings)
}

fn diff(repository: &Repository, base: Option<&str>) -> Result<String> {
    let git = || Git::at(&repository.top);
    let fork = |base: &str| git().args(["merge-base", "--end-of-options", base, "HEAD"]).text();
    let fork = match base {
        Some(base) => fork(base)?,
        None => (DEFAULT_BRANCHES.into_iter().find_map(|branch| fork(branch).ok()))
            .context("cannot tell which branch this one left; name it with --base REV")?,
    };
    // New files are announced to an index of our own, so that the diff shows them.
    let scratch = files::private_tempdir("loophook-review-")?;
    let git = || git().env("GIT_INDEX_FILE", scratch.path().join("index"));
    git().args(["read-tree", "HEAD"]).run()?;
    git().args(["add", "--intent-to-add", "--all"]).run()?;
    let plain = ["--no-color", "--no-ext-diff", "--src-prefix=a/", "--dst-prefix=b/", "-U5"];
    let diff = git().args(["-c", "core.quotePath=false", "diff"]).args(plain);
    diff.args([&fork, "--", ".", ":!.claude", &format!(":!{FILE_NAME}")]).text()
}
