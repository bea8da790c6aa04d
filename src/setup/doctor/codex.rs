//! Codex skips a hook that it does not trust, and says nothing. Only Codex can tell which those
//! are, since trust is tied to a hash of its own; asking calls no model.

use std::cell::RefCell;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::hooks::PROBE_TIME;
use super::report::{Level, Report};
use crate::setup::install;
use crate::setup::target::Target;
use crate::syntax::text;
use crate::sys::process::{self, Tree};

pub(super) fn examine(report: &mut Report, targets: &[Target], cwd: &Path) {
    let hooks = match loaded_hooks(cwd) {
        Ok(hooks) => hooks,
        Err(error) => {
            let message =
                format!("cannot tell whether Codex trusts our hooks ({error:#}); see /hooks there");
            return report.add(Level::Warning, "trust", message);
        }
    };
    for target in targets.iter().filter(|target| install::is_present(target)) {
        let ours = hooks.iter().filter(|hook| target.route().program_of(hook).is_some());
        let runs = |hook: &&Value| {
            hook["enabled"] == true
                && matches!(hook["trustStatus"].as_str(), Some("trusted" | "managed"))
        };
        let (running, skipped): (Vec<_>, Vec<_>) = ours.partition(runs);
        let path = target.settings();
        let path = path.display();
        if !skipped.is_empty() {
            let hooks = text::count(skipped.len(), "hook");
            report.problem(
                "trust",
                format!("Codex skips {hooks} of {path}; approve them there with /hooks"),
            );
        } else if running.is_empty() {
            report.problem(
                "trust",
                format!("Codex does not load {path}; start it here and trust the project"),
            );
        } else {
            report.add(Level::Ok, "trust", format!("Codex runs the hooks of {path}"));
        }
    }
}

fn loaded_hooks(cwd: &Path) -> Result<Vec<Value>> {
    let client = json!({ "name": "loophook", "version": env!("CARGO_PKG_VERSION") });
    // The server ends with its input, so the pipe stays open until it has answered.
    let (input, mut requests) = std::io::pipe()?;
    for request in [
        json!({ "id": 1, "method": "initialize", "params": { "clientInfo": client } }),
        json!({ "method": "initialized" }),
        json!({ "id": 2, "method": "hooks/list", "params": {} }),
    ] {
        writeln!(requests, "{request}")?;
    }
    let mut command = Command::new(which::which("codex").ok().context("it is not on your PATH")?);
    command.arg("app-server").current_dir(cwd).stdin(input);
    let output = RefCell::new(Vec::new());
    let answer = || {
        let output = output.borrow();
        let mut replies =
            output.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice::<Value>);
        replies.find(|reply| reply["id"] == 2)
    };
    let server = Tree::spawn_with(command, Some(Stdio::null()), process::fresh_mark())?;
    server.wait(PROBE_TIME, |chunk| output.borrow_mut().extend(chunk), || answer().is_some())?;
    let hooks = answer().and_then(|reply| reply["result"]["data"][0]["hooks"].as_array().cloned());
    hooks.context("it did not list them")
}
