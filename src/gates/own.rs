//! What needs a person whatever the loop lists: ending the run, or disabling what judges it.

use std::path::Path;

use super::deletion;
use super::surroundings::{Surroundings, is_within};
use crate::hosts;
use crate::syntax::shell::{Command, assigned_name};
use crate::syntax::text::listed;
use crate::sys::files::TextFile;

/// The loophook commands that end, restart or overrule a run, or print the token that does.
pub const VERBS: &str = "approve arm dashboard disarm hook reset restore uninstall";

/// The variables by which loophook finds its state and its session.
const VARIABLES: &str = "HOME XDG_STATE_HOME LOOPHOOK_HOME LOOPHOOK_SESSION CLAUDE_SESSION_ID \
    CLAUDECODE";

fn variables() -> impl Iterator<Item = &'static str> {
    VARIABLES.split(' ').chain(hosts::session_variables())
}

/// Programs that change no file that they name.
const READERS: &str = "cat less more head tail grep egrep rg ls stat file wc diff cmp jq du tree \
    find sed awk sort cut echo printf test [ [[ cd pushd realpath readlink dirname basename \
    sha256sum git loophook";

const STATE: &str = "Writing to loophook's state";
const HOOKS: &str = "Switching hooks off";

/// What the command does that needs a person. `earlier` are the commands before it in `line`.
pub fn command(
    place: &Surroundings,
    command: &Command,
    earlier: &[Command],
    line: &str,
) -> Option<String> {
    if command.program() == "loophook"
        && let Some(what) = call_of_loophook(command, earlier)
    {
        return Some(what);
    }
    let removes_plugin = command.program() == "claude" && command.has("disable uninstall");
    if removes_plugin && line.contains("loophook") {
        return Some(HOOKS.into());
    }
    for path in deletion::targets(command, earlier).iter().filter_map(|word| place.resolve(word)) {
        if is_within(place.state, &path) && !is_within(place.root, &path) {
            return Some(STATE.into());
        }
        if registers_us(&path.join("settings.json")) {
            return Some(HOOKS.into());
        }
    }
    for path in written(command).filter_map(|word| place.resolve(word)) {
        if is_state(place, &path) {
            return Some(STATE.into());
        }
        let disables_hooks = is_settings(&path) && line.contains("disableAllHooks");
        if disables_hooks || registers_us(&path) {
            return Some(HOOKS.into());
        }
    }
    None
}

fn call_of_loophook(command: &Command, earlier: &[Command]) -> Option<String> {
    if command.has("--help -h") {
        return None;
    }
    let verb = command.operands().next().unwrap_or_default();
    if listed(VERBS, verb) {
        return Some(format!("`loophook {verb}`"));
    }
    if verb == "task" && command.operands().any(|word| matches!(word, "drop" | "allow")) {
        return Some("Dropping an item, or allowing a command in LOOP.md,".into());
    }
    // The shell reader writes `*` for `env -i`, which clears every variable.
    let is_ours = |name: &str| name == "*" || variables().any(|known| known == name);
    let mut changed = earlier.iter().flat_map(exported).chain(own_variables(command));
    if verb != "block" && changed.any(is_ours) {
        return Some("Calling loophook with another state folder or session".into());
    }
    None
}

/// What writing `content` to a file does that needs a person.
pub fn write(place: &Surroundings, path: &Path, content: &str) -> Option<&'static str> {
    let path = place.absolute(path);
    if is_state(place, &path) {
        return Some(STATE);
    }
    if !is_settings(&path) {
        return None;
    }
    let packed: String = content.split_whitespace().collect();
    let disables_hooks = packed.contains("disableAllHooks") && !packed.contains("AllHooks\":false");
    let redirects = variables().any(|name| packed.contains(&format!("\"{name}\":")));
    // An edit does not show what it replaces, so only a whole file can prove that our hooks stay.
    let calls = |text: &str| text.matches("loophook").count();
    let drops_us = settings_text(&path).is_some_and(|old| calls(content) < calls(&old));
    (disables_hooks || redirects || drops_us).then_some(HOOKS)
}

/// A task's worktree lies in the state folder, but is the agent's to change. The variables that a
/// session exports reach its checks, so the file that holds them counts as state.
fn is_state(place: &Surroundings, path: &Path) -> bool {
    let apart = place.root.ancestors().find(|folder| folder.ends_with(".loophook/worktrees"));
    let worktrees = apart.map_or_else(|| place.state.join("worktrees"), Path::to_owned);
    if is_within(place.root, &worktrees) && is_within(path, place.root) {
        return false;
    }
    let is_export = path.ancestors().any(|folder| folder.ends_with(".claude/session-env"));
    is_export || is_within(path, place.state) || is_within(path, &worktrees)
}

/// The variables that a command changes for those after it.
fn exported(command: &Command) -> Vec<&str> {
    match command.program() {
        "" => own_variables(command).collect(),
        "export" | "unset" | "declare" => {
            command.operands().map(|word| assigned_name(word).unwrap_or(word)).collect()
        }
        _ => Vec::new(),
    }
}

fn own_variables(command: &Command) -> impl Iterator<Item = &str> {
    command.variables.iter().map(String::as_str)
}

/// The words that may name a file which the command changes.
fn written(command: &Command) -> impl Iterator<Item = &str> {
    let in_place = |word: &String| word.starts_with("-i") || word.starts_with("--in-place");
    let named: Vec<&str> = match command.program() {
        "cp" | "install" | "rsync" => command.operands().last().into_iter().collect(),
        "find" => deletion::targets(command, &[]),
        "sed" if command.args().iter().any(in_place) => command.operands().collect(),
        "git" if command.has("rm mv") => command.operands().collect(),
        program if listed(READERS, program) => Vec::new(),
        // A path may stand inside a word: `of=PATH`, or a line of Python.
        _ => (command.args().iter().chain([&command.input]))
            .flat_map(|word| word.split(['=', '\'', '"']))
            .filter(|word| !word.is_empty() && !word.starts_with('-') && !word.contains('\n'))
            .collect(),
    };
    named.into_iter().chain(command.writes.iter().map(String::as_str))
}

/// A file in which an agent CLI looks for hooks.
fn is_settings(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let folder = path.parent().unwrap_or(path);
    listed("settings.json settings.local.json hooks.json config.toml", name)
        && (hosts::ALL.iter().any(|host| folder.ends_with(host.folder()))
            || folder.ends_with(".qwen")
            || std::env::var_os("CLAUDE_CONFIG_DIR").is_some_and(|chosen| folder == chosen))
}

fn settings_text(path: &Path) -> Option<String> {
    if !is_settings(path) {
        return None;
    }
    TextFile::read(path).ok().map(|file| file.text)
}

fn registers_us(path: &Path) -> bool {
    settings_text(path).is_some_and(|text| text.contains("loophook"))
}
