//! A loop: the keys under `loop:` in a skill.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, anyhow};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::aim::{Aim, Margin};
use super::exit_when::ExitWhen;
use super::values::{Pattern, Span, Tokens, one_or_many, words};
use crate::syntax::yaml;

/// The most that the checks of one pass may take together.
pub const MAX_CHECK_TIME: Duration = Duration::from_secs(6 * 3600);

/// The time-out of every installed hook that may run checks. It outlasts any definition's.
pub const HOOK_TIMEOUT: Duration = Duration::from_secs(MAX_CHECK_TIME.as_secs() + 1800);

/// How many times its checks' time-out the trials of a pass may take together.
const TRIAL_TIME: u32 = 8;

/// The numbers that `exit_when` knows without a `KEY=number` line or a metric.
pub const BUILT_IN_NUMBERS: [&str; 4] = ["exit", "passed", "failed", "skipped"];

/// The name that a `check_command` has as a contract of one.
pub const SINGLE_CHECK: &str = "check";

/// The file in which a repository may name the commands that `detect` would look for.
pub const SETTINGS_FILE: &str = "loophook.toml";

/// The keys that a loop's `variables` may set. None of them is a command or a guard.
pub const VARIABLE_KEYS: [&str; 8] = [
    "max_iterations",
    "stall_after",
    "plateau",
    "oscillation_window",
    "budget.tokens",
    "budget.time",
    "budget.files",
    "budget.cost",
];

const MAX_ITERATIONS: u32 = 1000;
const MAX_RETRIES: u32 = 20;

words! {
    pub enum Mode {
        Closed = "closed",
        Open = "open",
    }
}

words! {
    pub enum Trigger {
        StopHook = "stop-hook",
        SelfPace = "self-pace",
    }
}

words! {
    pub enum Execution {
        Single = "single",
        Fleet = "fleet",
    }
}

words! {
    /// Which of the project's own commands to look for at arming.
    pub enum Detect {
        Test = "test",
        Lint = "lint",
        Types = "types",
    }
}

words! {
    /// Whether a test must show the change.
    #[derive(Default)]
    pub enum NewTests {
        /// If there is a request, and the tests passed at the baseline.
        #[default]
        Auto = "auto",
        Required = "required",
        Off = "off",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Definition {
    pub goal: String,
    pub check_command: Option<String>,
    #[serde(with = "one_or_many")]
    pub detect: Vec<Detect>,
    pub exit_when: Option<ExitWhen>,
    pub proof: Option<Pattern>,
    pub metrics: BTreeMap<String, Pattern>,
    pub report: Option<String>,
    pub checks: Vec<Check>,
    /// Makes every check a ratchet.
    pub ratchet: bool,
    /// How many times a failing check is run again on the same files.
    pub retries: u32,
    pub minimize: Option<String>,
    pub maximize: Option<String>,
    pub margin: Margin,
    pub new_tests: NewTests,
    /// Globs for the files that are tests, in place of the guess.
    pub tests: Vec<String>,
    /// The most mutants of the changed lines to try. 0 tries none.
    pub mutants: usize,
    pub max_iterations: u32,
    pub timeout: Span,
    pub mode: Mode,
    pub standard: Option<String>,
    pub trigger: Trigger,
    pub execution: Execution,
    pub stall_after: u32,
    pub plateau: u32,
    pub oscillation_window: u32,
    pub budget: Budget,
    pub hardened: bool,
    pub protect: Vec<String>,
    pub allow: Vec<String>,
    pub human_gates: Vec<String>,
    pub trial_access: TrialAccess,
    pub checker: bool,
    pub monitor_every: Option<u32>,
    /// The LOOP.md that this loop is bound to.
    pub tasks: Option<String>,
    pub discover_command: Option<String>,
    /// Environment variables, each with the limit that it changes.
    pub variables: BTreeMap<String, String>,
    pub summary: Option<String>,
    pub notify: Option<String>,
}

/// One check of a contract.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Check {
    pub name: String,
    pub command: String,
    pub exit_when: Option<ExitWhen>,
    pub proof: Option<Pattern>,
    pub metrics: BTreeMap<String, Pattern>,
    pub report: Option<String>,
    pub timeout: Option<Span>,
    /// Runs only once the rest pass.
    #[serde(rename = "final")]
    pub is_final: bool,
    /// The agent learns only that it failed.
    pub hidden: bool,
    /// Passes while it has no failure that the baseline lacked, and has lost no test.
    pub ratchet: bool,
    /// It lints or checks types, beside other checks. Trials leave it out, and so does the whole
    /// run if its tool does not work at the baseline.
    #[serde(rename = "static", skip_serializing_if = "std::ops::Not::not")]
    pub is_static: bool,
    /// Trials look for lost tests, so a ratchet need not. They can tell a loss from a renaming.
    #[serde(skip)]
    pub is_tried: bool,
    #[serde(skip)]
    pub retries: u32,
    /// The number that the loop is to improve.
    #[serde(skip)]
    pub measures: Option<String>,
}

impl Check {
    /// The names of the numbers to look for in its output.
    pub fn numbers(&self) -> Vec<&str> {
        let mut names = self.exit_when.as_ref().map(ExitWhen::names).unwrap_or_default();
        names.extend(self.measures.as_deref().filter(|name| !names.contains(name)));
        names
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    pub tokens: Option<Tokens>,
    pub time: Option<Span>,
    pub files: Option<u32>,
    /// In US dollars.
    pub cost: Option<f64>,
}

/// What a trial may touch besides its copy, its own home and the tools' caches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrialAccess {
    /// Files and folders: absolute, from `~`, or from the project's folder.
    pub write: Vec<String>,
    pub network: bool,
}

/// A rule that a definition breaks, with the key to look at.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{key}` {message}")]
pub struct Invalid {
    pub key: &'static str,
    pub message: String,
}

impl Default for Definition {
    fn default() -> Self {
        Self {
            goal: String::new(),
            check_command: None,
            detect: Vec::new(),
            exit_when: None,
            proof: None,
            metrics: BTreeMap::new(),
            report: None,
            checks: Vec::new(),
            ratchet: false,
            retries: 0,
            minimize: None,
            maximize: None,
            margin: Margin::default(),
            new_tests: NewTests::Auto,
            tests: Vec::new(),
            mutants: 40,
            max_iterations: 10,
            timeout: Span(Duration::from_secs(9 * 60)),
            mode: Mode::Closed,
            standard: None,
            trigger: Trigger::StopHook,
            execution: Execution::Single,
            stall_after: 3,
            plateau: 6,
            oscillation_window: 3,
            budget: Budget::default(),
            hardened: true,
            protect: Vec::new(),
            allow: Vec::new(),
            human_gates: ["push", "merge", "publish", "deploy", "delete", "spend"]
                .map(Into::into)
                .into(),
            trial_access: TrialAccess::default(),
            checker: false,
            monitor_every: None,
            tasks: None,
            discover_command: None,
            variables: BTreeMap::new(),
            summary: None,
            notify: None,
        }
    }
}

impl Definition {
    /// The checks to run, each with its time-out. A `check_command` is a contract of one.
    pub fn contract(&self) -> Vec<Check> {
        let single = self.check_command.iter().map(|command| Check {
            name: SINGLE_CHECK.into(),
            command: command.clone(),
            exit_when: self.exit_when.clone(),
            proof: self.proof.clone(),
            metrics: self.metrics.clone(),
            report: self.report.clone(),
            ..Check::default()
        });
        let complete = |check: Check| Check {
            timeout: check.timeout.or(Some(self.timeout)),
            ratchet: check.ratchet || self.ratchet,
            is_tried: self.hardened,
            retries: self.retries,
            measures: self.aim().map(|aim| aim.name.to_owned()),
            ..check
        };
        single.chain(self.checks.iter().cloned()).map(complete).collect()
    }

    /// The longest that the checks of one pass can take.
    pub fn check_time(&self) -> Duration {
        let checks: Duration =
            self.contract().iter().filter_map(|check| check.timeout).map(|t| t.0).sum();
        checks.max(self.timeout.0).saturating_mul(self.retries.saturating_add(1))
    }

    /// What `detect` looks for, as in "the project's test command".
    pub fn detected(&self) -> Option<String> {
        let kinds: Vec<_> = self.detect.iter().map(|kind| kind.as_str()).collect();
        match kinds.split_last()? {
            (only, []) => Some(format!("the project's {only} command")),
            (last, rest) => Some(format!("the project's {} and {last} commands", rest.join(", "))),
        }
    }

    pub fn aim(&self) -> Option<Aim<'_>> {
        let name = self.minimize.as_ref().or(self.maximize.as_ref())?.trim();
        Some(Aim { name, is_lower_better: self.minimize.is_some(), margin: self.margin })
    }

    /// Applies `KEY=VALUE`: a dotted key and a YAML value.
    pub fn set(&mut self, assignment: &str) -> anyhow::Result<()> {
        let mut apply = || {
            let (key, text) = assignment.split_once('=').context("write it as KEY=VALUE")?;
            let with = |value: Value| -> anyhow::Result<Self> {
                let mut keys = serde_json::to_value(&*self)?;
                *key.trim().split('.').try_fold(&mut keys, entry)? = value;
                Ok(yaml::parse(&keys.to_string())?)
            };
            // A command or a pattern such as `[ -f done ]` or `a: b` is text, whatever YAML thinks.
            *self = match with(text.into()) {
                Ok(as_text) if !is_yaml_text(text) => as_text,
                _ => with(yaml::parse(text)?)?,
            };
            anyhow::Ok(())
        };
        apply().with_context(|| format!("--set {assignment}"))
    }

    /// The keys that differ from their defaults, as a person would write them.
    pub fn written_keys(&self) -> anyhow::Result<Value> {
        let mut keys =
            without(serde_json::to_value(self)?, &serde_json::to_value(Self::default())?);
        let plain_check = serde_json::to_value(Check::default())?;
        for check in keys.get_mut("checks").and_then(Value::as_array_mut).into_iter().flatten() {
            *check = without(check.take(), &plain_check);
        }
        Ok(keys)
    }

    pub fn validate(&self) -> Result<(), Invalid> {
        let require = |holds: bool, key, message: &str| match holds {
            true => Ok(()),
            false => Err(Invalid { key, message: message.to_owned() }),
        };
        let has_contract = !self.checks.is_empty();
        require(!self.goal.trim().is_empty(), "goal", "is missing; say in a line what done means")?;
        require(
            self.check_command.is_some() || has_contract || !self.detect.is_empty(),
            "check_command",
            "is missing; give the command that proves the goal",
        )?;
        let single_keys = [
            ("check_command", self.check_command.is_some()),
            ("exit_when", self.exit_when.is_some()),
            ("proof", self.proof.is_some()),
            ("metrics", !self.metrics.is_empty()),
            ("report", self.report.is_some()),
        ];
        for (key, is_set) in single_keys {
            require(
                !(is_set && has_contract),
                key,
                "cannot stand beside `checks`; move it into one of them",
            )?;
        }
        let is_all_static = has_contract && self.checks.iter().all(|check| check.is_static);
        require(!is_all_static, "checks", "needs one check that is not `static`")?;
        let contract = self.contract();
        for (index, check) in contract.iter().enumerate() {
            let key = if has_contract { "checks" } else { "check_command" };
            require(!check.command.trim().is_empty(), key, "needs a command that is not empty")?;
            require(!check.name.trim().is_empty(), key, "needs a `name` for each check")?;
            let is_unique = contract[..index].iter().all(|other| other.name != check.name);
            require(is_unique, key, &format!("has two checks named `{}`; rename one", check.name))?;
            for (name, pattern) in &check.metrics {
                let message =
                    format!("needs a group around the number of `{name}`, as in `(\\d+) errors`");
                require(pattern.0.captures_len() > 1, "metrics", &message)?;
            }
        }
        let passes = format!("must be between 1 and {MAX_ITERATIONS}; no loop is unlimited");
        require((1..=MAX_ITERATIONS).contains(&self.max_iterations), "max_iterations", &passes)?;
        require(self.retries <= MAX_RETRIES, "retries", &format!("must be at most {MAX_RETRIES}"))?;
        let is_one_way = self.minimize.is_none() || self.maximize.is_none();
        require(is_one_way, "maximize", "cannot stand beside `minimize`; a loop has one goal")?;
        let key = if self.minimize.is_some() { "minimize" } else { "maximize" };
        let is_named = self.aim().is_none_or(|aim| !aim.name.is_empty());
        require(is_named, key, "needs the name of a metric, or of a `NAME=number` in the output")?;
        let is_alone = self.aim().is_none() || self.tasks.is_none();
        require(is_alone, key, "cannot stand beside `tasks`, whose work it would set aside")?;
        let has_use = self.aim().is_some() || self.margin == Margin::default();
        require(has_use, "margin", "needs `minimize` or `maximize`")?;
        let time =
            format!("must not exceed {} for all checks and retries together", Span(MAX_CHECK_TIME));
        require(self.check_time() <= MAX_CHECK_TIME, "timeout", &time)?;
        for (key, value) in [
            ("stall_after", self.stall_after),
            ("plateau", self.plateau),
            ("oscillation_window", self.oscillation_window),
            ("monitor_every", self.monitor_every.unwrap_or(1)),
        ] {
            require(value > 0, key, "must be at least 1")?;
        }
        let is_path = |path: &String| !path.trim().is_empty() && !path.contains('*');
        let paths = "takes files and folders under `write`; none may be empty or hold a `*`";
        require(self.trial_access.write.iter().all(is_path), "trial_access", paths)?;
        require(self.budget.cost.is_none_or(|cost| cost > 0.0), "cost", "must be above zero")?;
        for (key, globs) in
            [("protect", &self.protect), ("allow", &self.allow), ("tests", &self.tests)]
        {
            if let Some(error) = globs.iter().find_map(|glob| globset::Glob::new(glob).err()) {
                return Err(Invalid { key, message: format!("has a bad glob: {error}") });
            }
        }
        require(
            self.variables.values().all(|key| VARIABLE_KEYS.contains(&key.as_str())),
            "variables",
            &format!("can change only {}", VARIABLE_KEYS.join(", ")),
        )?;
        let has_standard = self.standard.as_ref().is_some_and(|text| !text.trim().is_empty());
        require(
            self.mode == Mode::Closed || (has_standard && self.budget != Budget::default()),
            "mode",
            "is open, which needs a `budget` and a `standard` that says what good enough is",
        )?;
        require(
            self.discover_command.is_none() || self.tasks.is_some(),
            "discover_command",
            "needs `tasks`, the LOOP.md that its items go into",
        )
    }
}

/// The longest that the trials of one pass can take, given the same for its checks.
pub fn trial_time(check_time: Duration) -> Duration {
    let left = MAX_CHECK_TIME.saturating_sub(check_time);
    (check_time * TRIAL_TIME).min(left).max(Duration::from_mins(5))
}

/// Whether YAML would read this as a quoted string, or as no value at all.
fn is_yaml_text(text: &str) -> bool {
    match yaml::parse(text) {
        Ok(Value::Null) => true,
        Ok(Value::String(_)) => text.starts_with(['"', '\'']),
        _ => false,
    }
}

fn entry<'a>(parent: &'a mut Value, key: &str) -> anyhow::Result<&'a mut Value> {
    if parent.is_null() {
        *parent = Map::new().into();
    }
    match parent {
        Value::Object(keys) => Ok(keys.entry(key).or_insert(Value::Null)),
        Value::Array(items) => {
            let item = key.parse().ok().and_then(|index: usize| items.get_mut(index));
            item.ok_or_else(|| anyhow!("the list has no item `{key}`; items are counted from 0"))
        }
        _ => Err(anyhow!("there is no `{key}` under that key")),
    }
}

fn without(value: Value, defaults: &Value) -> Value {
    let Value::Object(keys) = value else { return value };
    let changed = keys.into_iter().filter(|(key, value)| defaults.get(key) != Some(value));
    changed.map(|(key, value)| (key.clone(), without(value, &defaults[&key]))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Definition;

    fn with(assignments: &[&str]) -> anyhow::Result<Definition> {
        let mut definition = Definition::default();
        for assignment in ["goal=Green", "check_command=true"].iter().chain(assignments) {
            definition.set(assignment)?;
        }
        definition.validate()?;
        Ok(definition)
    }

    #[test]
    fn set_takes_dotted_keys_and_yaml_values() {
        let set = [
            "budget.tokens=50k",
            "allow=[a, 'b c']",
            "checker=true",
            "max_iterations=3",
            "timeout=5",
        ];
        let expected = json!({
            "goal": "Green", "check_command": "true", "max_iterations": 3, "timeout": "5s",
            "budget": {"tokens": "50000"}, "allow": ["a", "b c"], "checker": true,
        });
        assert_eq!(with(&set).unwrap().written_keys().unwrap(), expected);
    }

    #[test]
    fn set_leaves_text_as_text() {
        for text in ["[ -f done ]", "Fix #12: it's broken", "{ a; }", "1.10", "\"$X\" run"] {
            assert_eq!(with(&[&format!("goal={text}")]).unwrap().goal, text);
        }
        assert_eq!(with(&["goal='quoted'"]).unwrap().goal, "quoted");
    }

    #[test]
    fn mistakes_name_their_remedy() {
        for (assignment, remedy) in [
            ("max_iteration=5", "did you mean `max_iterations`"),
            ("budget.token=5", "did you mean `tokens`"),
            ("max_iterations=0", "between 1 and 1000"),
            ("mode=open", "needs a `budget` and a `standard`"),
            ("detect=[test, typos]", "not one of: test, lint, types"),
            ("timeout=7h", "must not exceed 6h"),
            ("metrics.n=errors", "needs a group"),
            ("checks=[{name: a, command: b}]", "cannot stand beside `checks`"),
        ] {
            let error = format!("{:#}", with(&[assignment]).unwrap_err());
            assert!(error.contains(remedy), "{assignment}: {error}");
        }
    }
}
