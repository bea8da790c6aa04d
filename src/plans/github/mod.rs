//! GitHub Actions workflows that run a loop, or a plan wave by wave.
//!
//! Whatever a user or a task says travels by environment, and never stands in a `run:` script.

mod languages;
mod packages;
mod quoting;

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior, Value, context};

use crate::agent::Crew;
use crate::agent::provider::Dialect;
use crate::deliver::lone_run;
use crate::model::skill::Loop;
use crate::model::values::Tokens;
use crate::plans::branch::PLAN_BRANCH;
use crate::plans::state::Plan;
use crate::store::settings::Settings;
use quoting::quoted;

/// GitHub's limit on the jobs of one matrix.
const MAX_MATRIX: usize = 256;

/// The repository variable that says where loophook is built from, unless a command is given.
pub const SOURCE_VARIABLE: &str = "LOOPHOOK_SOURCE";

/// The most that a loop or a task may spend, if nothing else limits it.
const DEFAULT_BUDGET: Tokens = Tokens(2_000_000);

/// The same for time. It leaves an hour of GitHub's six for the set-up and for handing back the work.
const DEFAULT_TIME: &str = "5h";

/// A workflow file, and what its user should know about it.
pub struct Exported {
    pub text: String,
    pub notes: Vec<String>,
}

/// What the workflows of a loop and of a plan have in common.
pub struct Workflow {
    pub root: PathBuf,
    pub crew: Crew,
    pub schedule: Option<String>,
    pub on_push: bool,
    /// Shell lines that install loophook, the agent, and what the checks need.
    pub install: Option<String>,
    pub install_agent: Option<String>,
    pub prepare: Option<String>,
    /// Empty for those of the providers.
    pub secrets: Vec<String>,
    pub budget: Option<Tokens>,
    /// Give the checks a token, even if none is seen to ask GitHub.
    pub gh_token: bool,
}

/// Values for a script, kept out of its text.
#[derive(Default)]
struct ScriptVariables(Vec<(String, String)>);

impl ScriptVariables {
    fn set(&mut self, name: &str, value: &str) -> String {
        let name = format!("LOOP_{}", name.to_uppercase().replace('-', "_"));
        self.0.push((name.clone(), quoted(value)));
        name
    }

    /// `--flag="$LOOP_FLAG"` for each value.
    fn flags<'a>(
        &mut self,
        flag: &str,
        values: impl IntoIterator<Item = &'a String>,
    ) -> Vec<String> {
        let flag_for = |(at, value): (usize, &String)| {
            let name = if at == 0 { flag.to_owned() } else { format!("{flag}-{}", at + 1) };
            format!("--{flag}=\"${}\"", self.set(&name, value))
        };
        values.into_iter().enumerate().map(flag_for).collect()
    }
}

fn asks_github(commands: &str) -> Result<bool> {
    Ok(regex::Regex::new(r"(\b|\\n)(gh|loophook (ci|review))\b")?.is_match(commands))
}

impl Workflow {
    pub fn for_loop(&self, looped: &Loop) -> Result<Exported> {
        let (Loop { name, definition, .. }, mut variables) = (looped, ScriptVariables::default());
        variables.set("name", name);
        variables.set("branch", &lone_run::branch(name));
        if let Some(command) = &self.prepare {
            variables.set("prepare", command);
        }
        let prepares = self.prepare.is_some();
        let caps = self.caps(definition.budget.tokens.is_some(), definition.budget.time.is_some());
        let settings = variables.flags("set", &caps);
        let has_token = self.gh_token || asks_github(&serde_json::to_string(definition)?)?;
        let facts = context! { prepares, has_token, settings => settings.join(" ") };
        self.render(
            include_str!("loop.yml.j2"),
            &format!("loophook {name}"),
            variables,
            facts,
            prepares,
        )
    }

    /// Without `waves`, one for each link of the longest chain and one for failed merges.
    pub fn for_plan(&self, plan: &Plan, waves: Option<usize>, parallel: usize) -> Result<Exported> {
        let stored = Settings::of(plan)?;
        let has_cap =
            |unit| stored.loop_keys.iter().any(|key| key.contains("budget") && key.contains(unit));
        let loop_keys = self.caps(has_cap("tokens"), has_cap("time"));
        let given = Settings { setup: self.prepare.clone(), loop_keys, ..Settings::default() };
        let settings = given.over(stored);
        let commands = serde_json::to_string(&(&settings, plan.commands()))?;
        let has_token = self.gh_token || asks_github(&commands)?;
        let has_setup = settings.setup.is_some();
        let mut variables = ScriptVariables::default();
        variables.set("branch", PLAN_BRANCH);
        let settings = [
            variables.flags("verify-mode", [&settings.mode().to_string()]),
            variables.flags("setup", &settings.setup),
            variables.flags("test-command", &settings.test_command),
            variables.flags("lint-command", &settings.lint_command),
            variables.flags("types-command", &settings.types_command),
            variables.flags("set", &settings.loop_keys),
        ];
        let waves = waves.unwrap_or(longest_chain(plan)? + 1);
        let facts =
            context! { waves, parallel, has_token, settings => settings.concat().join(" ") };
        self.render(include_str!("plan.yml.j2"), "loophook plan", variables, facts, has_setup)
    }

    /// The loop keys for the budgets that the loop or the plan does not set itself.
    fn caps(&self, limits_tokens: bool, limits_time: bool) -> Vec<String> {
        let tokens = self.budget.or((!limits_tokens).then_some(DEFAULT_BUDGET));
        let mut keys = Vec::from_iter(tokens.map(|tokens| format!("budget.tokens={tokens}")));
        if !limits_time {
            keys.push(format!("budget.time={DEFAULT_TIME}"));
        }
        keys
    }

    fn agents(&self) -> impl Iterator<Item = Option<(&'static str, &'static str)>> {
        let known = |name: &String| Dialect::named(name)?.package;
        [&self.crew.provider].into_iter().chain(&self.crew.checker).map(known)
    }

    /// The repository secrets that the agents are given.
    pub fn secrets(&self) -> Vec<String> {
        let mut usual: Vec<_> = self.agents().flatten().map(|(_, key)| key.to_owned()).collect();
        usual.dedup();
        if self.secrets.is_empty() { usual } else { self.secrets.clone() }
    }

    fn render(
        &self,
        template: &str,
        title: &str,
        mut variables: ScriptVariables,
        facts: Value,
        has_setup: bool,
    ) -> Result<Exported> {
        let (Self { crew, .. }, secrets) = (self, self.secrets());
        let agents: Option<Vec<_>> = self.agents().map(|agent| Some(agent?.0)).collect();
        let usual = agents.map(|agents| format!("npm install --global {}", agents.join(" ")));
        let install_agent = match self.install_agent.clone().or(usual) {
            Some(command) if !secrets.is_empty() => command,
            _ => bail!("this provider needs --install-agent CMD and --secret NAME"),
        };
        for name in &secrets {
            let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            ensure!(
                is_plain && name.starts_with(char::is_alphabetic),
                "`{name}` is not the name of a secret"
            );
        }
        if let Some(schedule) = &self.schedule {
            ensure!(
                schedule.split_whitespace().count() == 5,
                "a schedule has five fields, as in '0 3 * * *'"
            );
        }
        if let Some(command) = &self.install {
            variables.set("install", command);
        } else {
            let source = format!("${{{{ vars.{SOURCE_VARIABLE} }}}}");
            variables.0.push(("LOOP_SOURCE".into(), source));
        }
        variables.set("install-agent", &install_agent);
        let switches = [("--fresh", crew.fresh), ("--bypass-permissions", crew.bypass)];
        let crew = [
            variables.flags("provider", [&crew.provider]),
            variables.flags("model", &crew.model),
            variables.flags("checker-provider", &crew.checker),
            variables.flags("allow", &crew.allow),
            switches.iter().filter(|switch| switch.1).map(|switch| switch.0.to_owned()).collect(),
        ];

        let mut environment = Environment::new();
        // The usual delimiters are GitHub's own.
        let syntax = SyntaxConfig::builder()
            .block_delimiters("<%", "%>")
            .variable_delimiters("<{", "}>")
            .build()?;
        environment.set_syntax(syntax);
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.add_template("common", include_str!("common.yml.j2"))?;
        let installs = if has_setup { Vec::new() } else { packages::installs(&self.root) };
        let has_submodules = packages::has_submodules(&self.root);
        let has_large_files = packages::has_large_files(&self.root);
        let facts = context! {
            has_submodules, has_large_files, packages => packages::steps(&installs),
            title => quoted(title), schedule => self.schedule.as_deref().map(quoted),
            on_push => self.on_push, languages => languages::steps(&self.root),
            has_own_install => self.install.is_some(),
            version => env!("CARGO_PKG_VERSION"), rust => env!("CARGO_PKG_RUST_VERSION"),
            variables => variables.0, crew => crew.concat().join(" "), secrets, ..facts
        };
        let mut notes = Vec::new();
        for packages::Install { folder, command } in &installs {
            notes.push(format!("In {folder} it installs packages with `{command}`."));
        }
        if !has_setup {
            notes.push(
                "If the checks need anything else, give the whole set-up with --setup CMD.".into(),
            );
        }
        if has_submodules {
            notes.push(
                "It fetches the submodules, which must be public. Work in them is not pushed."
                    .into(),
            );
        }
        if has_large_files {
            notes.push(
                "It fetches the files in Git LFS. New content for them is not pushed.".into(),
            );
        }
        Ok(Exported { text: spaced(&environment.render_str(template, facts)?), notes })
    }
}

/// Drops the blank lines that templates leave, and puts one before each section and job.
fn spaced(yaml: &str) -> String {
    let mut text = String::new();
    let mut previous = "#";
    for line in yaml.lines().filter(|line| !line.trim().is_empty()) {
        let is_job = text.contains("\njobs:\n") && !line.starts_with("   ") && previous != "jobs:";
        if is_job || !(line.starts_with(' ') || previous.starts_with('#')) {
            text.push('\n');
        }
        text.extend([line, "\n"]);
        previous = line;
    }
    text
}

/// The most unfinished tasks that must run one after another.
fn longest_chain(plan: &Plan) -> Result<usize> {
    let open: Vec<_> = plan.tasks.iter().filter(|task| !task.is_done()).collect();
    ensure!(
        open.len() <= MAX_MATRIX,
        "GitHub runs at most {MAX_MATRIX} tasks in a wave; split the plan"
    );
    for task in &open {
        if let Some(other) = task.depends_on.iter().find(|other| other.repo != plan.name) {
            bail!(
                "{}: `{}` depends on {other}, but a workflow sees one repository",
                plan.place_of(task),
                task.id
            );
        }
    }
    let mut depths = HashMap::new();
    // Ingesting has refused cycles, so each round settles at least one more link.
    for task in open.iter().cycle().take(open.len() * open.len()) {
        let before = task.depends_on.iter().filter_map(|other| depths.get(&other.id)).max();
        depths.insert(&task.id, before.unwrap_or(&0) + 1);
    }
    Ok(depths.into_values().max().unwrap_or(0))
}
