//! The keys of a loop, with their defaults, and the checks that follow from them.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::aim::{Aim, Margin};
use crate::model::exit_when::ExitWhen;
use crate::model::values::{Pattern, Span, Tokens, one_or_many, words};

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
}

/// The longest that the trials of one pass can take, given the same for its checks.
pub fn trial_time(check_time: Duration) -> Duration {
    let left = MAX_CHECK_TIME.saturating_sub(check_time);
    (check_time * TRIAL_TIME).min(left).max(Duration::from_mins(5))
}
