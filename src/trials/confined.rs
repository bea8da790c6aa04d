//! A copy of a project in which commands run confined. Trials and `prove` run nowhere else.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::closing::{ClosingRun, Contents};
use super::steered::{self, TestChoice};
use super::{compose, gated, hits, servers};
use crate::check::{self, Checked, Readings, Setting};
use crate::model::definition::{Check, Definition};
use crate::model::mix::Mix;
use crate::model::values::Span;
use crate::runners::HOOKS;
use crate::runners::steering::Steering;
use crate::runners::steering::hook::Variables;
use crate::runners::steering::orders::{ChosenFile, Orders};
use crate::store;
use crate::sys::confine::{Confinement, Policy};
use crate::sys::process::{self, Tree};
use crate::sys::servers::Server;
use crate::sys::{files, names};
use crate::tree::Workspace;

/// How long the closing run of the present tree may go on once the caller has cancelled.
const TIME_AFTER_CANCEL: Duration = Duration::from_secs(10);

pub struct ConfinedCopy {
    /// It is declared before the workspace, so that its processes end before their files go.
    confinement: Confinement,
    workspace: Workspace,
    /// The variables that depend on the confinement. It sets all others itself.
    env: Vec<(String, OsString)>,
    /// Their ports are closed to the copy, since they would answer for other code than its own.
    servers: Vec<Server>,
    /// The variables for the probes that lie in the copy.
    probes_env: Vec<(String, OsString)>,
    contents: Contents,
    closing_run: Option<ClosingRun>,
    /// What the confinement has set, for the runners' hooks to add to.
    variables: Variables,
    /// Installed for the first steered run, with the variables that load it.
    steering: Option<(Steering, Vec<(String, OsString)>)>,
}

impl ConfinedCopy {
    /// Copies the project at `setting.root`, or brings the run's kept copy up to date. `None` if that
    /// was cancelled. A copy that is closed is kept for the next stop, and any other is removed.
    pub fn new(definition: &Definition, setting: &Setting) -> Result<Option<Self>> {
        let Some(workspace) = Workspace::copy(setting.root, setting.kept_copy, setting.cancelled)?
        else {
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
        let variables = Variables(env.clone());
        let servers = if access.network { Vec::new() } else { servers::of_project(setting.root) };
        let confinement = Confinement::prepare(&Policy {
            own: workspace.scratch().to_owned(),
            opened: access.write.iter().map(|path| opened_path(path, setting.root)).collect(),
            protected,
            network: access.network,
            closed_ports: servers.iter().map(|server| server.port).collect(),
            env,
            mark: workspace.mark(),
        })?;
        let env = vec![gated::allow_pushes_into(confinement.temporary_folders())?];
        Ok(Some(Self {
            confinement,
            workspace,
            env,
            servers,
            probes_env: Vec::new(),
            contents: Contents::Present,
            closing_run: None,
            variables,
            steering: None,
        }))
    }

    /// Makes the copy the present tree with `mix` laid over it.
    pub fn lay(&mut self, mix: &Mix, contents: Contents) -> Result<()> {
        self.contents = contents;
        self.workspace.lay(mix)
    }

    pub fn root(&self) -> &Path {
        self.workspace.root()
    }

    /// Where probes record that they were reached.
    pub fn folder_for_hits(&self) -> PathBuf {
        self.workspace.scratch().join("hits")
    }

    /// Forgets what the probes have recorded, and switches these mutants on for the next run.
    pub fn reset_probes(&mut self, mutants: &[usize]) -> Result<()> {
        hits::clear(&self.folder_for_hits())?;
        self.probes_env = hits::switch(&self.folder_for_hits(), mutants)?;
        Ok(())
    }

    /// Runs the checks on what is in the copy, and ends whatever they leave running. `None` if
    /// they were cancelled. Of `setting`, which is the original's, the mark and `cancelled` apply.
    pub fn run(
        &mut self,
        contract: &[Check],
        setting: &Setting,
        baseline: Option<&Readings>,
        selection: Option<&TestChoice>,
    ) -> Result<Option<Vec<Checked>>> {
        let checked = match selection {
            Some(selection) => self.run_steered(contract, setting, baseline, selection),
            None => self.run_with(&self.env, contract, setting, baseline),
        };
        // Old code can change a database as soon as it starts, so even a cancelled run of it needs
        // a closing run. A run of the present tree counts as one only if it has finished.
        if self.contents != Contents::Present || matches!(checked, Ok(Some(_))) {
            self.closing_run = ClosingRun::after(self.closing_run.take(), self.contents, selection);
        }
        checked
    }

    fn run_steered(
        &mut self,
        contract: &[Check],
        setting: &Setting,
        baseline: Option<&Readings>,
        selection: &TestChoice,
    ) -> Result<Option<Vec<Checked>>> {
        let mut all = Vec::new();
        for check in contract {
            let is_steered = selection.checks.contains(&check.name);
            let checked = if is_steered {
                let env = self.give(selection)?;
                self.run_with(&env, &[steered::bare(check)], setting, None)?
            } else {
                self.run_with(&self.env, std::slice::from_ref(check), setting, baseline)?
            };
            let Some(mut checked) = checked.and_then(|mut one| one.pop()) else { return Ok(None) };
            if is_steered
                && let Some((steering, _)) = &self.steering
                && let Some(report) = steering.report(&files::resolve(self.workspace.root()))?
            {
                steered::apply(report, &mut checked.result);
            }
            all.push(checked);
        }
        Ok(Some(all))
    }

    /// Sets the orders for the next check, and returns the variables that it needs to obey them.
    fn give(&mut self, selection: &TestChoice) -> Result<Vec<(String, OsString)>> {
        let (steering, env) = match &mut self.steering {
            Some(installed) => installed,
            none => {
                let (folder, mut variables) =
                    (self.workspace.scratch().join("steering"), self.variables.clone());
                let steering = Steering::install(&folder, HOOKS, &mut variables)?;
                variables.0.retain(|name, value| self.variables.0.get(name) != Some(value));
                none.insert((steering, self.env.iter().cloned().chain(variables.0).collect()))
            }
        };
        let root = files::resolve(self.workspace.root());
        let only = selection.only.as_ref().map(|files| {
            let chosen = files.iter().map(|file| ChosenFile {
                path: root.join(names::path(&file.path)),
                tests: file.tests.clone(),
            });
            chosen.collect()
        });
        steering.give(&Orders { only, without: selection.without.clone() })?;
        Ok(env.clone())
    }

    fn run_with(
        &self,
        env: &[(String, OsString)],
        contract: &[Check],
        setting: &Setting,
        baseline: Option<&Readings>,
    ) -> Result<Option<Vec<Checked>>> {
        let in_copy = |check: &Check| Check {
            command: self.workspace.command(&check.command),
            ..check.clone()
        };
        let contract: Vec<_> = contract.iter().map(in_copy).collect();
        let (root, confinement) = (self.workspace.root(), Some(&self.confinement));
        let env = &[env, &self.probes_env].concat();
        let checked =
            check::run_all(&contract, &Setting { root, env, confinement, ..*setting }, baseline);
        self.confinement.end_processes();
        checked
    }

    /// Starts a shell line that may change the copy.
    pub fn start(&mut self, line: &str) -> Result<Tree> {
        self.contents = Contents::Other;
        let mut command = process::bash(&self.workspace.command(line), self.workspace.root());
        command.envs(self.env.iter().cloned());
        Ok(self.confinement.spawn(command, process::fresh_mark())?)
    }

    /// What to tell a person if checks that pass in their tree are red here.
    pub fn advice(&self) -> String {
        let key = "If it must write outside the copy or reach another machine, a person can allow \
            that with `trial_access: {write: [PATH], network: true}`";
        if let Some(Server { port, folder }) = self.servers.first() {
            return format!(
                "Port {port} was closed there, since it belongs to a server that runs the \
                 project's code from {}. If the tests reuse that server, stop it. {key}",
                folder.display()
            );
        }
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
    /// This happens after a cancellation too, though not for long.
    pub fn close(mut self, contract: &[Check], cancelled: &dyn Fn() -> bool) -> Result<()> {
        self.workspace.keep();
        let Some(closing_run) = self.closing_run.take() else { return Ok(()) };
        if let Some(selection) = &closing_run.selection {
            self.env = self.give(selection)?;
        }
        self.lay(&Mix::new(), Contents::Present)?;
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
