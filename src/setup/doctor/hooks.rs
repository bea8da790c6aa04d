//! Whether an install is whole and up to date, and whether its hook lines answer.

use std::collections::BTreeSet;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use serde_json::Value;

use super::report::{Level, Report};
use crate::setup::plan::FileStep;
use crate::setup::target::{Audience, Target};
use crate::setup::{install, registration};
use crate::store::skills;
use crate::syntax::text;
use crate::sys::files;
use crate::sys::process::{self, Exit, Tree};

pub const PROBE_TIME: Duration = Duration::from_secs(30);

impl Report {
    pub fn install(&mut self, target: &Target, cwd: &Path) -> Result<()> {
        let path = target.settings();
        let folder = target.folder.display();
        let remedy = format!("run `loophook install {}`", target.flags());
        let plan = install::install(target)?;
        let settings = target.read_settings()?;
        let handlers = settings.handlers(target.route());
        let program = handlers.first().map_or(registration::PROGRAM, |first| &first.program);

        let mut faulty = Vec::new();
        for (event, wanted) in target.route().hooks(program)? {
            let groups = settings.get(&format!("/hooks/{event}")).and_then(Value::as_array);
            if !groups.into_iter().flatten().any(|group| serves(group, &wanted[0])) {
                faulty.push(event);
            }
        }
        if faulty.is_empty() {
            self.add(Level::Ok, "install", format!("{} in {folder}", target.flags()));
        } else {
            let events = text::some_of(&faulty, 4);
            let fault = "is missing, out of date or has too short a timeout";
            self.problem(
                "install",
                format!("{}: the hook for {events} {fault}; {remedy}", path.display()),
            );
        }
        let names = |kept: bool| {
            let changes = plan.changes.iter().filter(|c| (c.action == FileStep::Keep) == kept);
            let paths = changes.map(|c| c.path.strip_prefix(&target.root).unwrap_or(&c.path));
            let names: Vec<_> = paths.map(Path::to_string_lossy).collect();
            (!names.is_empty()).then(|| text::some_of(&names, 5))
        };
        if let Some(stale) = names(false) {
            self.add(Level::Warning, "files", format!("stale or missing: {stale}; {remedy}"));
        }
        if let Some(edited) = names(true) {
            self.add(Level::Ok, "files", format!("edited by you, so never upgraded: {edited}"));
        }
        for (line, program) in
            BTreeSet::from_iter(handlers.iter().map(|handler| (&handler.line, &handler.program)))
        {
            if target.reach == Audience::Global || is_users_own(program) {
                self.hook(line, cwd);
            } else {
                let path = path.display();
                let why = "was not run, since the project chose that program; read it before you trust this folder";
                self.add(Level::Warning, "hook", format!("{path}: `{line}` {why}"));
            }
        }
        Ok(())
    }

    pub fn hook(&mut self, line: &str, cwd: &Path) {
        let ours = concat!("loophook ", env!("CARGO_PKG_VERSION"));
        match probe(line, cwd) {
            Ok(answer) if answer == ours => {
                self.add(Level::Ok, "hook", format!("`{line}` answers"))
            }
            Ok(answer) => self.add(
                Level::Warning,
                "hook",
                format!("`{line}` runs {answer}, but this is {ours}; remove one from your PATH"),
            ),
            Err(error) => self.problem(
                "hook",
                format!("`{line}` {error:#}; put this loophook first on your PATH"),
            ),
        }
    }
}

/// Whether a group of handlers does the job of the one that we would install.
fn serves(group: &Value, wanted: &Value) -> bool {
    let ours = &registration::handlers_in(wanted)[0];
    let will_do = |handler: &Value| {
        handler["command"] == ours["command"]
            && handler["timeout"].as_f64() >= ours["timeout"].as_f64()
    };
    group["matcher"] == wanted["matcher"] && registration::handlers_in(group).iter().any(will_do)
}

/// Whether a program, as a hook line writes it, is this one or the one on the PATH. People run
/// `doctor` in a clone before they trust it.
fn is_users_own(program: &str) -> bool {
    let real = |path: PathBuf| files::canonical(path).ok();
    let own = [std::env::current_exe().ok(), which::which(registration::PROGRAM).ok()];
    let word = program.trim_matches(['\'', '"']);
    let is_literal = program == text::shell_word(word) && Path::new(word).is_absolute();
    program == registration::PROGRAM
        || (is_literal
            && own.into_iter().flatten().filter_map(real).any(|own| Some(own) == real(word.into())))
}

/// Runs a hook line as a host would, and gives the name and version that it answers with.
fn probe(line: &str, cwd: &Path) -> Result<String> {
    let mut payload = tempfile::tempfile()?;
    payload.write_all(br#"{"hook_event_name":"Probe","session_id":"doctor"}"#)?;
    payload.rewind()?;
    let mut command = process::bash(line, cwd);
    command.stdin(payload).env("CLAUDE_PROJECT_DIR", skills::project_root(cwd));
    let mut output = Vec::new();
    let keep = process::keep_first(4096, &mut output);
    let exit = Tree::spawn(command)?.wait(PROBE_TIME, keep, || false)?;
    let output = String::from_utf8_lossy(&output);
    let answer = output.lines().find_map(|line| {
        let reply: Value = serde_json::from_str(line).ok()?;
        reply["systemMessage"].as_str().filter(|m| m.starts_with("loophook ")).map(str::to_owned)
    });
    let said = text::gist(&output, 200);
    match (exit, answer) {
        (Exit::Code(0), Some(answer)) => Ok(answer),
        (Exit::Code(code), _) => bail!("gave no answer (exit {code}: \"{said}\")"),
        _ => bail!("gave no answer in {} seconds", PROBE_TIME.as_secs()),
    }
}
