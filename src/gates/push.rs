//! Where a `git push` goes. Under `push-default`, a plain push of the current topic branch is free.

use std::path::{Path, PathBuf};

use super::surroundings::Surroundings;
use crate::syntax::shell::Command;
use crate::syntax::text::listed;
use crate::sys::git::Git;

/// The names that count as the default branch, whatever the remote says.
pub const DEFAULT_BRANCHES: &str = "main master trunk";

const FORCE: &str = "A force push";
const OTHERS: &str = "Pushing anything but the current branch";
const DEFAULT: &str = "A push that may reach the default branch";

/// The words of a `git push`.
struct Push<'a> {
    /// Git's own options, which stand before `push`.
    global: &'a [String],
    options: Vec<&'a str>,
    remote: Option<&'a str>,
    refspecs: Vec<&'a str>,
}

impl<'a> Push<'a> {
    fn read(command: &'a Command) -> Option<Self> {
        let args = command.args();
        let (global, rest) = args.split_at(args.iter().position(|word| word == "push")?);
        let (options, operands): (Vec<_>, Vec<_>) =
            rest[1..].iter().map(String::as_str).partition(|word| word.starts_with('-'));
        let mut operands = operands.into_iter();
        Some(Self { global, options, remote: operands.next(), refspecs: operands.collect() })
    }

    fn has_short_option(&self, letter: char) -> bool {
        self.options.iter().any(|option| !option.starts_with("--") && option.contains(letter))
    }

    fn is_forced(&self) -> bool {
        self.has_short_option('f')
            || self.options.iter().any(|option| option.starts_with("--force"))
            || self.refspecs.iter().any(|refspec| refspec.starts_with('+'))
    }

    fn takes_other_refs(&self) -> bool {
        let wide = "--all --branches --mirror --tags --delete --prune";
        self.has_short_option('d') || self.options.iter().any(|option| listed(wide, option))
    }
}

/// What a `git push` does beyond updating the current branch.
pub fn beyond_own_branch(
    place: &Surroundings,
    command: &Command,
    earlier: &[Command],
) -> Option<&'static str> {
    let push = Push::read(command)?;
    if push.is_forced() {
        return Some(FORCE);
    }
    if push.takes_other_refs() {
        return Some(OTHERS);
    }
    // Settings on the command line can send the push anywhere.
    if command.has("-c") {
        return Some(DEFAULT);
    }
    let folder = match command.value_of("-C") {
        Some(word) => place.resolve(word),
        None => Some(place.cwd.clone()),
    };
    let git = |args: &[&str]| Git::at(folder.as_ref()?).args(args).text().ok();
    let current = match earlier.iter().rfind(|command| switches_branch(command)) {
        Some(switch) => switch.value_of("-b -B -c -C --create").map(str::to_owned),
        None => git(&["symbolic-ref", "--short", "HEAD"]),
    };
    let Some(current) = current else { return Some(DEFAULT) };

    let remote = push.remote.unwrap_or("origin");
    let mut targets: Vec<_> = push.refspecs.iter().map(|spec| target(spec, &current)).collect();
    if targets.is_empty() {
        if git(&["config", &format!("remote.{remote}.push")]).is_some() {
            return Some(OTHERS);
        }
        targets.push(match git(&["config", "push.default"]).as_deref() {
            Some("matching") => return Some(OTHERS),
            Some("upstream" | "tracking") => {
                let upstream = git(&["config", &format!("branch.{current}.merge")]);
                target(upstream.as_deref().unwrap_or("HEAD"), &current)
            }
            _ => current.clone(),
        });
    }
    let head = git(&["symbolic-ref", "--short", &format!("refs/remotes/{remote}/HEAD")]);
    let default = head.as_deref().and_then(|head| head.split_once('/')).map(|(_, name)| name);
    if targets.iter().any(|name| listed(DEFAULT_BRANCHES, name) || Some(name.as_str()) == default) {
        return Some(DEFAULT);
    }
    let deletes = push.refspecs.iter().any(|refspec| refspec.starts_with(':'));
    (deletes || targets.iter().any(|name| *name != current)).then_some(OTHERS)
}

fn switches_branch(command: &Command) -> bool {
    command.program() == "git" && command.has("checkout switch") && !command.has("--")
}

/// The branch that a refspec updates.
fn target(refspec: &str, current: &str) -> String {
    match refspec.rsplit(':').next().unwrap_or(refspec) {
        "HEAD" | "@" => current.to_owned(),
        name => name.trim_start_matches("refs/heads/").to_owned(),
    }
}

/// The folders that a `git push` may write to. `None` if it may go over a network, even loopback.
pub fn local_destinations(command: &Command, cwd: &Path) -> Option<Vec<PathBuf>> {
    let push = Push::read(command)?;
    let git = |args: &[&str]| Git::at(cwd).args(push.global).args(args).text().ok();
    // Settings choose the remote of a push that names none, so then every remote counts.
    let remotes = match push.remote.or(command.value_of("--repo")) {
        Some(remote) => remote.to_owned(),
        None => git(&["remote"]).unwrap_or_default(),
    };
    // Git reads a relative path from the top of the work tree.
    let top = git(&["rev-parse", "--show-toplevel"]).map_or_else(|| cwd.to_owned(), PathBuf::from);
    let mut destinations = Vec::new();
    for remote in remotes.lines() {
        let urls = git(&["remote", "get-url", "--push", "--all", "--", remote]);
        for url in urls.as_deref().unwrap_or(remote).lines() {
            let path = url.strip_prefix("file://").unwrap_or(url);
            let has_host = path.split('/').next().is_some_and(|first| first.contains(':'));
            if has_host && !Path::new(path).is_absolute() {
                return None;
            }
            destinations.push(top.join(path));
        }
    }
    Some(destinations)
}
