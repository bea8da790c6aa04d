//! A copy of a project in which commands run confined. Trials and `prove` run nowhere else.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::{compose, gated};
use crate::check::{self, Checked, Readings, Setting};
use crate::model::definition::{Check, Definition};
use crate::model::mix::Mix;
use crate::model::values::Span;
use crate::store;
use crate::sys::confine::{Confinement, Policy};
use crate::sys::files;
use crate::sys::process::{self, Tree};
use crate::tree::Workspace;

/// How long the closing run of the present tree may go on once the caller has cancelled.
const TIME_AFTER_CANCEL: Duration = Duration::from_secs(10);

pub struct ConfinedCopy {
    /// It is declared before the workspace, so that its processes end before their files go.
    confinement: Confinement,
    workspace: Workspace,
    /// The variables that depend on the confinement. It sets all others itself.
    env: Vec<(String, OsString)>,
    /// The copy has been changed from the present tree, by a mix or by a command.
    is_altered: bool,
    /// The last checks that ran here were not those of the present tree, or did not finish.
    owes_present_run: bool,
}

impl ConfinedCopy {
    /// Copies the project at `setting.root`. `None` if that was cancelled.
    pub fn new(definition: &Definition, setting: &Setting) -> Result<Option<Self>> {
        let Some(workspace) = Workspace::copy(setting.root, setting.cancelled)? else {
            return Ok(None);
        };
        let access = &definition.trial_access;
        let mut env = BTreeMap::from_iter(workspace.env(setting.env));
        let packages = workspace.scratch().join("packages");
        env.extend(tool_settings(&workspace, &packages, access.network));
        let path = env.remove("PATH").or_else(|| std::env::var_os("PATH")).unwrap_or_default();
        let shims = gated::install(workspace.scratch(), &definition.human_gates, &path)?;
        let path = [shims, packages.join("bin")].into_iter().chain(std::env::split_paths(&path));
        env.insert("PATH".into(), std::env::join_paths(path)?);
        let mut protected = workspace.originals();
        protected.push(files::resolve(&store::home()?));
        let confinement = Confinement::prepare(&Policy {
            own: workspace.scratch().to_owned(),
            opened: access.write.iter().map(|path| opened_path(path, setting.root)).collect(),
            protected,
            network: access.network,
            env,
            mark: workspace.mark(),
        })?;
        let env = vec![gated::allow_pushes_into(confinement.temporary_folders())?];
        Ok(Some(Self { confinement, workspace, env, is_altered: false, owes_present_run: false }))
    }

    /// Makes the copy the present tree with `mix` laid over it.
    pub fn lay(&mut self, mix: &Mix) -> Result<()> {
        self.is_altered = !mix.is_empty();
        self.workspace.lay(mix)
    }

    /// Runs the checks on what is in the copy, and ends whatever they leave running. `None` if
    /// they were cancelled. Of `setting`, which is the original's, the mark and `cancelled` apply.
    pub fn run_checks(
        &mut self,
        contract: &[Check],
        setting: &Setting,
        baseline: Option<&Readings>,
    ) -> Result<Option<Vec<Checked>>> {
        let in_copy = |check: &Check| Check {
            command: self.workspace.command(&check.command),
            ..check.clone()
        };
        let contract: Vec<_> = contract.iter().map(in_copy).collect();
        let setting = Setting {
            root: self.workspace.root(),
            env: &self.env,
            confinement: Some(&self.confinement),
            ..*setting
        };
        self.owes_present_run |= self.is_altered;
        let checked = check::run_all(&contract, &setting, baseline);
        self.confinement.end_processes();
        if !self.is_altered && matches!(checked, Ok(Some(_))) {
            self.owes_present_run = false;
        }
        checked
    }

    /// Starts a shell line that may change the copy.
    pub fn start(&mut self, line: &str) -> Result<Tree> {
        self.is_altered = true;
        let mut command = process::bash(&self.workspace.command(line), self.workspace.root());
        command.envs(self.env.iter().cloned());
        Ok(self.confinement.spawn(command, process::fresh_mark())?)
    }

    /// What to tell a person if checks that pass in their tree are red here.
    pub fn advice(&self) -> String {
        let key = "If it must write outside the copy or reach another machine, a person can allow \
            that with `trial_access: {write: [PATH], network: true}`";
        match gated::last_refusal(self.workspace.scratch()) {
            Some(what) => format!("{what} was refused there, as every gated command is. {key}"),
            None => key.to_owned(),
        }
    }

    /// The sources that have changed in the original since they were last copied.
    pub fn changed_in_original(&self) -> Result<Vec<String>> {
        self.workspace.changed_in_original()
    }

    /// Runs the checks once more on the present tree, unless that was the last thing to run.
    ///
    /// A check may load a schema into a database that it shares with the user, and the last trial
    /// would leave an old one there. So this runs after a cancellation too, though not for long.
    pub fn close(mut self, contract: &[Check], cancelled: &dyn Fn() -> bool) -> Result<()> {
        if !self.owes_present_run {
            return Ok(());
        }
        self.lay(&Mix::new())?;
        let mut cancelled_at = None;
        let mut must_stop = || {
            if cancelled_at.is_none() && (process::interrupted() || cancelled()) {
                cancelled_at = Some(Instant::now());
            }
            cancelled_at.is_some_and(|time| time.elapsed() > TIME_AFTER_CANCEL)
        };
        for check in contract {
            let Span(limit) = check.timeout.unwrap_or(Span(Duration::MAX));
            self.start(&check.command)?.follow(limit, |_| {}, &mut must_stop)?;
        }
        Ok(())
    }
}

impl Drop for ConfinedCopy {
    fn drop(&mut self) {
        // If the engine does not answer, nothing else could remove the containers either.
        let _ = compose::clean_up(self.workspace.scratch(), &self.confinement);
    }
}

/// A path of `trial_access.write`, which may start at home or at the project.
fn opened_path(path: &str, root: &Path) -> PathBuf {
    let path = Path::new(path);
    let in_home = ["~", "$HOME"].iter().find_map(|home| path.strip_prefix(home).ok());
    match in_home.zip(std::env::home_dir()) {
        Some((rest, home)) => files::resolve(&home.join(rest)),
        None => files::resolve(&root.join(path)),
    }
}

/// Variables that keep tools from acting on the user's behalf, or from waiting for the network.
fn tool_settings(
    workspace: &Workspace,
    packages: &Path,
    has_network: bool,
) -> Vec<(String, OsString)> {
    let mut settings = vec![compose::project_variable(&workspace.mark())];
    // A Gradle daemon that is already running would run the tests outside the confinement.
    let mut gradle = std::env::var_os("GRADLE_OPTS").unwrap_or_default();
    gradle.push(" -Dorg.gradle.daemon=false");
    settings.push(("GRADLE_OPTS".into(), gradle));
    // What pip installs goes there, and not into the user's environment. See `loophook_installs.py`.
    settings.push(("LOOPHOOK_PACKAGES".into(), packages.into()));
    if !has_network {
        // The check in the user's tree has just filled the caches of these installers.
        for name in ["LOOPHOOK_OFFLINE", "UV_OFFLINE", "npm_config_prefer_offline"] {
            settings.push((name.into(), "true".into()));
        }
    }
    settings
}
