//! Finding out why a loop would not run here, or would run unwatched. It changes nothing of the
//! user's.

mod claude;
mod codex;
mod gemini;

use std::collections::BTreeSet;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::Value;

use super::plan::FileStep;
use super::settings::SettingsFile;
use super::target::{Audience, Target};
use super::{import, install, registration};
use crate::check::detect::{self, Suite};
use crate::engine::{self, select};
use crate::hosts;
use crate::model::advice;
use crate::model::definition::Detect;
use crate::model::values::words;
use crate::store::contact::Contact;
use crate::store::{self, skills};
use crate::syntax::text;
use crate::sys::confine;
use crate::sys::files;
use crate::sys::git::{self, Git};
use crate::sys::process::{self, Exit, Tree};

const PROBE_TIME: Duration = Duration::from_secs(30);

/// Given all of its host's targets, of which the global one is last.
type Examiner = fn(&mut Report, &[Target], &Path);

/// The hosts that have ways of their own to skip a hook.
const EXAMINERS: [(&str, Examiner); 3] =
    [("claude", claude::examine), ("codex", codex::examine), ("gemini", gemini::examine)];

words! {
    pub enum Level {
        Ok = "ok",
        Warning = "warning",
        /// A loop would not work.
        Problem = "problem",
    }
}

#[derive(Debug, Serialize)]
pub struct Diagnosis {
    pub level: Level,
    pub topic: &'static str,
    /// What was found and, unless all is well, the remedy.
    pub message: String,
}

#[derive(Default)]
struct Report(Vec<Diagnosis>);

pub fn examine(cwd: &Path) -> Vec<Diagnosis> {
    let mut report = Report::default();
    let installed = install::present(cwd);
    if claude::has_plugin(cwd) {
        report.add(Level::Ok, "install", "the Claude Code plugin");
        report.hook("loophook hook --route plugin", cwd);
    } else if installed.is_empty() {
        report.problem("install", "loophook is not installed here; run `loophook install`");
    }
    for target in &installed {
        if let Err(error) = report.install(target, cwd) {
            report.problem("install", format!("{error:#}"));
        }
    }
    if let Some(remedy) = install::path_remedy() {
        report.problem("binary", remedy);
    }
    for host in hosts::ALL {
        let of_host = |target: &Target| target.host == host;
        let targets: Vec<_> = Target::all(cwd).into_iter().filter(of_host).collect();
        let is_installed = installed.iter().any(of_host);
        let fault = targets.iter().find_map(|t| t.read_settings().ok()?.encoding_fault(host));
        if let Some(fault) = fault.filter(|_| is_installed) {
            report.problem("settings", fault);
            continue;
        }
        let examiner = EXAMINERS.iter().find(|(name, _)| *name == host.name);
        if let Some((_, examine)) = examiner
            && (is_installed || (installed.is_empty() && host.is_native()))
        {
            examine(&mut report, &targets, cwd);
        }
    }
    report.machine(cwd);
    report.loops(cwd);
    report.runs(cwd);
    report.0
}

impl Report {
    fn add(&mut self, level: Level, topic: &'static str, message: impl Into<String>) {
        let message = message.into();
        if self.0.iter().all(|earlier| earlier.message != message) {
            self.0.push(Diagnosis { level, topic, message });
        }
    }

    fn problem(&mut self, topic: &'static str, message: impl Into<String>) {
        self.add(Level::Problem, topic, message);
    }

    fn install(&mut self, target: &Target, cwd: &Path) -> Result<()> {
        let (path, folder) = (target.settings(), target.folder.display());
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
            BTreeSet::from_iter(handlers.iter().map(|it| (&it.line, &it.program)))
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

    fn hook(&mut self, line: &str, cwd: &Path) {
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

    fn machine(&mut self, cwd: &Path) {
        let writable = store::home().and_then(|home| {
            fs_err::create_dir_all(&home)?;
            tempfile::tempfile_in(&home)?;
            Ok(home)
        });
        match writable {
            Ok(home) => self.add(Level::Ok, "state", home.display().to_string()),
            Err(error) => self.problem(
                "state",
                format!("cannot be written ({error:#}); set LOOPHOOK_HOME to a folder that can"),
            ),
        }
        if !process::bash("true", cwd).status().is_ok_and(|status| status.success()) {
            self.problem("tools", "checks run under bash, which cannot be started; install it");
        }
        if Git::at(cwd).arg("--version").run().is_err() {
            self.add(Level::Warning, "tools", "git cannot be started; install it");
        }
        git::too_old().into_iter().for_each(|complaint| self.problem("tools", complaint));
        let strength = confine::strength();
        let level = if strength.confines_writes { Level::Ok } else { Level::Warning };
        self.add(level, "trials", format!("confined {}", strength.description));
    }

    fn runs(&mut self, cwd: &Path) {
        for run in select::in_project(cwd).into_iter().flatten() {
            let Some(doubt) = Contact::doubt(&run) else { continue };
            if Contact::of(&run).is_waiting {
                self.add(Level::Warning, "runs", format!("run {}: {doubt}", run.id()));
            } else {
                let cause = doubt.split(';').next().unwrap_or(doubt);
                let remedy = "resume its session, which loads the hooks, or run `loophook disarm`";
                self.problem("runs", format!("run {}: {cause}; {remedy}", run.id()));
            }
        }
    }

    fn loops(&mut self, cwd: &Path) {
        let mut sound = Vec::new();
        for stored in skills::list(cwd) {
            match stored.load() {
                Err(error) => self.problem("loops", format!("{error:#}")),
                Ok(loaded) => {
                    let mut warnings = advice::warnings(&loaded.definition);
                    warnings.extend(engine::obstacle(loaded, &stored.root));
                    for warning in warnings {
                        self.add(Level::Warning, "loops", format!("{}: {warning}", stored.name));
                    }
                    sound.push(stored.name);
                }
            }
        }
        let tests = detect::suites(Detect::Test, &skills::project_root(cwd));
        let none = "no test command was found here, so the agent will ask for one";
        let told = |suite: &Suite| format!("`{}`, found in {}", suite.command, suite.from);
        let told = tests.iter().map(told).reduce(|all, next| format!("{all}; {next}"));
        self.add(Level::Ok, "tests", told.unwrap_or(none.into()));
        for source in import::pending(cwd) {
            self.add(Level::Warning, "loops", import::hint(&source, cwd));
        }
        if !sound.is_empty() {
            self.add(Level::Ok, "loops", text::some_of(&sound, 8));
        }
    }
}

/// A host's settings files, the one that wins first.
struct Layers(Vec<(PathBuf, SettingsFile)>);

impl Layers {
    fn read(report: &mut Report, paths: impl Iterator<Item = PathBuf>) -> Self {
        let read = |path: PathBuf| match SettingsFile::read(&path, "{}") {
            Ok(settings) => Some((path, settings)),
            Err(error) => {
                report.problem("settings", format!("{error:#}"));
                None
            }
        };
        Self(paths.filter_map(read).collect())
    }

    /// The file that decides a switch, if it gives it this value.
    fn setting(&self, pointer: &str, to: bool) -> Option<&Path> {
        let first = self.0.iter().find_map(|(path, file)| Some((path, file.get(pointer)?)));
        first.filter(|(_, value)| **value == to).map(|(path, _)| path.as_path())
    }

    /// The strings of a list, which every file adds to.
    fn merged(&self, pointer: &str) -> Vec<&str> {
        let lists = self.0.iter().filter_map(|(_, file)| file.get(pointer)?.as_array());
        lists.flatten().filter_map(Value::as_str).collect()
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
            && own.into_iter().flatten().filter_map(real).any(|it| Some(it) == real(word.into())))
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
