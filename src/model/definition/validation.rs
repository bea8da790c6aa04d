//! The rules that a definition must keep. Each error names the key to look at.

use super::keys::{Budget, Definition, MAX_CHECK_TIME, Mode, VARIABLE_KEYS};
use crate::model::aim::Margin;
use crate::model::values::Span;

const MAX_ITERATIONS: u32 = 1000;
const MAX_RETRIES: u32 = 20;

/// A rule that a definition breaks, with the key to look at.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{key}` {message}")]
pub struct Invalid {
    pub key: &'static str,
    pub message: String,
}

fn require(holds: bool, key: &'static str, message: &str) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(Invalid { key, message: message.to_owned() }) }
}

impl Definition {
    pub fn validate(&self) -> Result<(), Invalid> {
        require(!self.goal.trim().is_empty(), "goal", "is missing; say in a line what done means")?;
        self.validate_checks()?;
        self.validate_limits()?;
        self.validate_aim()?;
        self.validate_paths()?;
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

    fn validate_checks(&self) -> Result<(), Invalid> {
        let has_contract = !self.checks.is_empty();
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
            let message = "cannot stand beside `checks`; move it into one of them";
            require(!(is_set && has_contract), key, message)?;
        }
        let is_all_static = has_contract && self.checks.iter().all(|check| check.is_static);
        require(!is_all_static, "checks", "needs one check that is not `static`")?;

        let contract = self.contract();
        let key = if has_contract { "checks" } else { "check_command" };
        for (index, check) in contract.iter().enumerate() {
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
        Ok(())
    }

    fn validate_limits(&self) -> Result<(), Invalid> {
        let passes = format!("must be between 1 and {MAX_ITERATIONS}; no loop is unlimited");
        require((1..=MAX_ITERATIONS).contains(&self.max_iterations), "max_iterations", &passes)?;
        require(self.retries <= MAX_RETRIES, "retries", &format!("must be at most {MAX_RETRIES}"))?;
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
        require(self.budget.cost.is_none_or(|cost| cost > 0.0), "cost", "must be above zero")?;
        require(
            self.variables.values().all(|key| VARIABLE_KEYS.contains(&key.as_str())),
            "variables",
            &format!("can change only {}", VARIABLE_KEYS.join(", ")),
        )
    }

    fn validate_aim(&self) -> Result<(), Invalid> {
        let is_one_way = self.minimize.is_none() || self.maximize.is_none();
        require(is_one_way, "maximize", "cannot stand beside `minimize`; a loop has one goal")?;
        let Some(aim) = self.aim() else {
            let has_no_margin = self.margin == Margin::default();
            return require(has_no_margin, "margin", "needs `minimize` or `maximize`");
        };
        let key = if aim.is_lower_better { "minimize" } else { "maximize" };
        let unnamed = "needs the name of a metric, or of a `NAME=number` in the output";
        require(!aim.name.is_empty(), key, unnamed)?;
        require(
            self.tasks.is_none(),
            key,
            "cannot stand beside `tasks`, whose work it would set aside",
        )
    }

    fn validate_paths(&self) -> Result<(), Invalid> {
        let is_path = |path: &String| !path.trim().is_empty() && !path.contains('*');
        let paths = "takes files and folders under `write`; none may be empty or hold a `*`";
        require(self.trial_access.write.iter().all(is_path), "trial_access", paths)?;
        for (key, globs) in
            [("protect", &self.protect), ("allow", &self.allow), ("tests", &self.tests)]
        {
            if let Some(error) = globs.iter().find_map(|glob| globset::Glob::new(glob).err()) {
                return Err(Invalid { key, message: format!("has a bad glob: {error}") });
            }
        }
        Ok(())
    }
}
