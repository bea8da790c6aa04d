//! Making a commit in the user's name, signed as they sign.
//!
//! Nobody is there to answer a prompt. So a commit is unsigned if the key asks for a passphrase,
//! and it is loophook's if git does not know who the user is.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;

use super::command;
use crate::sys::git::Git;

/// A signer that takes longer than this is waiting for a touch or a click.
const SIGNING_TIME: Duration = Duration::from_secs(15);

/// Makes a commit of `tree`, and moves no branch. `git` gives a command in the repository, with
/// the user's own settings.
pub fn commit(
    git: &dyn Fn() -> Git,
    tree: &str,
    parents: &[&str],
    message: &str,
) -> Result<String> {
    let commit_tree = |git: Git| {
        let parents = parents.iter().flat_map(|parent| ["-p", parent]);
        git.args(["-c", "core.fsync=committed", "commit-tree", tree]).args(parents).input(message)
    };
    let knows = |role| git().args(["-c", "user.useConfigOnly=true", "var", role]).run().is_ok();
    if !knows("GIT_AUTHOR_IDENT") || !knows("GIT_COMMITTER_IDENT") {
        return commit_tree(command::with_our_settings(git())).text();
    }
    if wants_signature(git) && !needs_passphrase(git) {
        let signing = commit_tree(git()).arg("--gpg-sign").patience(SIGNING_TIME);
        // These make `ssh-keygen` fail where it would ask for a passphrase.
        let signing = signing.env("SSH_ASKPASS_REQUIRE", "force").env("SSH_ASKPASS", "false");
        if let Ok(signed) = signing.text() {
            return Ok(signed);
        }
    }
    commit_tree(git()).text()
}

/// Whether the user signs their commits, and this one could not be signed.
pub fn lacks_signature(checkout: &Path, commit: &str) -> bool {
    let git = || Git::at(checkout);
    if !wants_signature(&git) {
        return false;
    }
    let object = git().args(["cat-file", "commit", commit]).text().unwrap_or_default();
    let mut headers = object.lines().take_while(|line| !line.is_empty());
    !headers.any(|header| header.starts_with("gpgsig"))
}

fn wants_signature(git: &dyn Fn() -> Git) -> bool {
    git().args(["config", "--type=bool", "commit.gpgSign"]).text().is_ok_and(|set| set == "true")
}

/// Git cannot tell GnuPG to keep its dialog shut, so we first try a signature of our own.
fn needs_passphrase(git: &dyn Fn() -> Git) -> bool {
    let setting = |name: &str| git().args(["config", name]).text().ok();
    let program = setting("gpg.openpgp.program").or_else(|| setting("gpg.program"));
    let program = program.unwrap_or_else(|| "gpg".into());
    let name = Path::new(&program).file_stem().unwrap_or_default();
    let is_openpgp = setting("gpg.format").is_none_or(|format| format == "openpgp");
    if !is_openpgp || (name != "gpg" && name != "gpg2") {
        return false;
    }
    let email = || {
        let identity = git().args(["var", "GIT_COMMITTER_IDENT"]).text().ok()?;
        Some(identity.split(['<', '>']).nth(1)?.to_owned())
    };
    let key = setting("user.signingKey").or_else(email).unwrap_or_default();
    let mut probe = Command::new(&program);
    probe.args(["--batch", "--pinentry-mode=error", "--detach-sign", "--local-user", &key]);
    probe.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    !probe.status().is_ok_and(|status| status.success())
}
