//! GitHub Actions workflows that run a loop, or a plan wave by wave.
//!
//! Whatever a user or a task says travels by environment, and never stands in a `run:` script.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior, Value, context};

use crate::agent::Crew;
use crate::agent::provider::Dialect;
use crate::plans::settings::Settings;
use crate::plans::state::Plan;
use crate::tasks::plan::Status;

/// GitHub's limit on the jobs of one matrix.
const MAX_MATRIX: usize = 256;

/// The repository variable that says where loophook is built from, unless a command is given.
pub const SOURCE_VARIABLE: &str = "LOOPHOOK_SOURCE";

const INSTALL: &str =
    r#"cargo install --locked --git "${LOOP_SOURCE:?set the variable LOOPHOOK_SOURCE}" loophook"#;

/// What the workflows of a loop and of a plan have in common.
pub struct Workflow {
    pub crew: Crew,
    pub schedule: Option<String>,
    pub on_push: bool,
    /// Shell lines that install loophook, the agent, and what the checks need.
    pub install: Option<String>,
    pub install_agent: Option<String>,
    pub prepare: Option<String>,
    /// Empty for those of the providers.
    pub secrets: Vec<String>,
}

/// Values for a script, kept out of its text.
#[derive(Default)]
struct Variables(Vec<(String, String)>);

impl Variables {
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

/// A YAML string that GitHub will not read as an expression.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text.replace("${{", "${{ '${{' }}")).to_string()
}

impl Workflow {
    pub fn for_loop(&self, name: &str) -> Result<String> {
        let mut variables = Variables::default();
        variables.set("name", name);
        self.render(
            include_str!("loop.yml.j2"),
            &format!("loophook {name}"),
            variables,
            context! {},
        )
    }

    /// Without `waves`, one for each link of the longest chain and one for failed merges.
    pub fn for_plan(&self, plan: &Plan, waves: Option<usize>, parallel: usize) -> Result<String> {
        let settings = Settings::of(plan)?;
        let mut variables = Variables::default();
        let settings = [
            variables.flags("verify-mode", [&settings.mode().to_string()]),
            variables.flags("setup", &settings.setup),
            variables.flags("test-command", &settings.test_command),
            variables.flags("set", &settings.loop_keys),
        ];
        let waves = waves.unwrap_or(longest_chain(plan)? + 1);
        let facts = context! { waves, parallel, settings => settings.concat().join(" ") };
        self.render(include_str!("plan.yml.j2"), "loophook plan", variables, facts)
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
        mut variables: Variables,
        facts: Value,
    ) -> Result<String> {
        let (Self { crew, .. }, secrets) = (self, self.secrets());
        let packages: Option<Vec<_>> = self.agents().map(|agent| Some(agent?.0)).collect();
        let usual = packages.map(|packages| format!("npm install --global {}", packages.join(" ")));
        let Some(install_agent) =
            self.install_agent.clone().or(usual).filter(|_| !secrets.is_empty())
        else {
            bail!("this provider needs --install-agent CMD and --secret NAME");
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
        variables.set("install", self.install.as_deref().unwrap_or(INSTALL));
        if self.install.is_none() {
            variables.0.push(("LOOP_SOURCE".into(), format!("${{{{ vars.{SOURCE_VARIABLE} }}}}")));
        }
        variables.set("install-agent", &install_agent);
        let prepares =
            self.prepare.as_ref().map(|command| variables.set("prepare", command)).is_some();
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
        let facts = context! {
            title => quoted(title), schedule => self.schedule.as_deref().map(quoted),
            on_push => self.on_push,
            variables => variables.0, crew => crew.concat().join(" "), prepares, secrets, ..facts
        };
        Ok(spaced(&environment.render_str(template, facts)?))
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
    let open: Vec<_> = plan.tasks.iter().filter(|task| task.status != Status::Done).collect();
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
