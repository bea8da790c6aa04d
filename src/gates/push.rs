//! The `push-default` gate: a plain push of the current, non-default branch is free.

use super::Place;
use crate::syntax::shell::Command;
use crate::syntax::text::listed;
use crate::sys::git::Git;

const FORCE: &str = "A force push";
const OTHERS: &str = "Pushing anything but the current branch";
const DEFAULT: &str = "A push that may reach the default branch";

/// What a `git push` does beyond updating the current branch.
pub fn beyond_own_branch(
    place: &Place,
    push: &Command,
    earlier: &[Command],
) -> Option<&'static str> {
    let folder = push.value_of("-C").map_or(Some(place.cwd.clone()), |word| place.resolve(word));
    let git = |args: &[&str]| Git::at(folder.as_ref()?).args(args).text().ok();
    let start = push.words.iter().position(|word| word == "push")?;
    let (options, operands): (Vec<_>, Vec<_>) =
        push.words[start + 1..].iter().map(String::as_str).partition(|word| word.starts_with('-'));
    let has_letter = |letter| options.iter().any(|o| !o.starts_with("--") && o.contains(letter));
    let (remote, refspecs) = operands.split_first().unwrap_or((&"origin", &[]));

    let is_forced = options.iter().any(|option| option.starts_with("--force"))
        || refspecs.iter().any(|refspec| refspec.starts_with('+'));
    if is_forced || has_letter('f') {
        return Some(FORCE);
    }
    let wide = "--all --branches --mirror --tags --delete --prune";
    if has_letter('d') || options.iter().any(|option| listed(wide, option)) {
        return Some(OTHERS);
    }
    let switch = earlier.iter().rfind(|command| {
        command.program() == "git" && command.has("checkout switch") && !command.has("--")
    });
    let current = match switch {
        Some(switch) => switch.value_of("-b -B -c -C --create").map(str::to_owned),
        None => git(&["symbolic-ref", "--short", "HEAD"]),
    };
    let Some(current) = current.filter(|_| !push.has("-c")) else { return Some(DEFAULT) };

    let mut targets: Vec<String> = refspecs.iter().map(|spec| target(spec, &current)).collect();
    if targets.is_empty() {
        let configured = git(&["config", &format!("remote.{remote}.push")]);
        targets.push(match (configured, git(&["config", "push.default"]).as_deref()) {
            (Some(_), _) | (_, Some("matching")) => return Some(OTHERS),
            (_, Some("upstream" | "tracking")) => {
                let upstream = git(&["config", &format!("branch.{current}.merge")]);
                target(upstream.as_deref().unwrap_or("HEAD"), &current)
            }
            _ => current.clone(),
        });
    }
    let head = git(&["symbolic-ref", "--short", &format!("refs/remotes/{remote}/HEAD")]);
    let default = head.as_deref().and_then(|head| head.split_once('/')).map(|(_, name)| name);
    if targets.iter().any(|name| listed("main master trunk", name) || Some(&**name) == default) {
        return Some(DEFAULT);
    }
    let deletes = refspecs.iter().any(|refspec| refspec.starts_with(':'));
    (deletes || targets.iter().any(|name| *name != current)).then_some(OTHERS)
}

/// The branch that a refspec updates.
fn target(refspec: &str, current: &str) -> String {
    match refspec.rsplit(':').next().unwrap_or(refspec) {
        "HEAD" | "@" => current.to_owned(),
        name => name.trim_start_matches("refs/heads/").to_owned(),
    }
}
