//! Finding out why a loop would not run here, or would run unwatched. It changes nothing of the
//! user's.

mod claude;
mod codex;
mod gemini;
mod hooks;
mod layers;
mod report;

use std::path::Path;

use super::target::Target;
use super::{import, install};
use crate::check::detect::{self, Suite};
use crate::engine::{self, select};
use crate::hosts;
use crate::model::advice;
use crate::model::definition::Detect;
use crate::report::always as words;
use crate::store::contact::Contact;
use crate::store::settings::Settings;
use crate::store::{self, skills};
use crate::syntax::text;
use crate::sys::confine;
use crate::sys::git::{self, Git};
use crate::sys::process;
pub use claude::has_plugin;
use report::Report;
pub use report::{Diagnosis, Level};

/// Given all of its host's targets, of which the global one is last.
type Examiner = fn(&mut Report, &[Target], &Path);

/// The hosts that have ways of their own to skip a hook.
const EXAMINERS: [(&str, Examiner); 3] =
    [("claude", claude::examine), ("codex", codex::examine), ("gemini", gemini::examine)];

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
        let fault =
            targets.iter().find_map(|target| target.read_settings().ok()?.encoding_fault(host));
        if let Some(fault) = fault
            && is_installed
        {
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
    report.always(cwd);
    report.runs(cwd);
    report.0
}

impl Report {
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

    /// Says nothing where it is off.
    fn always(&mut self, cwd: &Path) {
        match engine::always::loop_around(cwd) {
            Ok(None) => {}
            Ok(Some(looped)) => {
                let commands = words::commands(&looped.definition);
                self.add(Level::Ok, "always", format!("on; each turn is checked with {commands}"));
            }
            Err(error) => {
                self.problem("always", format!("on, but {}", words::fault_and_remedy(&error)))
            }
        }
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

    fn tests(&mut self, root: &Path) {
        let settings = match Settings::committed_in(root) {
            Ok(settings) => settings,
            Err(error) => return self.problem("tests", format!("{error:#}")),
        };
        let suites = detect::gate(&[Detect::Test], &settings.gate(), root);
        let line = |suite: &Suite| format!("`{}`, found in {}", suite.command, suite.from);
        let lines: Vec<_> = suites.iter().map(line).collect();
        if lines.is_empty() {
            let none = "no test command was found here, so the agent will ask for one";
            self.add(Level::Ok, "tests", none);
        } else {
            self.add(Level::Ok, "tests", lines.join("; "));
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
        self.tests(&skills::project_root(cwd));
        for source in import::pending(cwd) {
            self.add(Level::Warning, "loops", import::hint(&source, cwd));
        }
        if !sound.is_empty() {
            self.add(Level::Ok, "loops", text::some_of(&sound, 8));
        }
    }
}
