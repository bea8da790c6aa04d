//! Named sets of limits, and limits that the environment can change.

use anyhow::{Context, Result, anyhow, ensure};

use super::definition::Definition;
use super::values::words;

words! {
    pub enum Preset {
        Goalkeeper = "goalkeeper",
    }
}

impl Preset {
    pub fn apply(self, definition: &mut Definition) -> Result<()> {
        let assignments = match self {
            Self::Goalkeeper => [
                "max_iterations=5",
                "budget.tokens=100000",
                "oscillation_window=3",
                "plateau=1",
                "checker=true",
                "summary=goalkeeper/EXIT_SUMMARY.md",
                "variables.MAX_RETRIES=max_iterations",
                "variables.BUDGET_TOKENS=budget.tokens",
                "variables.OSCILLATION_WINDOW=oscillation_window",
            ],
        };
        assignments.into_iter().try_for_each(|assignment| definition.set(assignment))
    }
}

/// Gives each key under `variables` the value of its variable, where that is set.
pub fn apply_variables(
    definition: &mut Definition,
    value_of: impl Fn(&str) -> Option<String>,
) -> Result<()> {
    for (name, key) in definition.variables.clone() {
        let Some(value) = value_of(&name).filter(|value| !value.trim().is_empty()) else {
            continue;
        };
        let mut set = || {
            // YAML's words for nothing would lift the limit.
            ensure!(value.trim().starts_with(|c: char| c.is_ascii_digit()), "it is not a number");
            definition.set(&format!("{key}={value}")).map_err(|e| anyhow!("{}", e.root_cause()))?;
            Ok(definition.validate()?)
        };
        set().with_context(|| format!("the variable {name}={value} cannot set `{key}`"))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{Preset, apply_variables};
    use crate::model::definition::Definition;

    fn limits(variables: &[(&str, &str)]) -> anyhow::Result<Value> {
        let mut definition = Definition {
            goal: "g".into(),
            check_command: Some("c".into()),
            ..Definition::default()
        };
        Preset::Goalkeeper.apply(&mut definition)?;
        let value_of = |name: &str| Some(variables.iter().find(|v| v.0 == name)?.1.to_owned());
        apply_variables(&mut definition, value_of)?;
        Ok(json!([
            definition.max_iterations,
            definition.budget.tokens,
            definition.oscillation_window
        ]))
    }

    #[test]
    fn variables_change_the_goalkeepers_limits() {
        assert_eq!(limits(&[("MAX_RETRIES", "")]).unwrap(), json!([5, "100000", 3]));
        let all = [("MAX_RETRIES", "8"), ("BUDGET_TOKENS", "250,000"), ("OSCILLATION_WINDOW", "4")];
        assert_eq!(limits(&all).unwrap(), json!([8, "250000", 4]));
    }

    #[test]
    fn a_bad_value_never_means_unlimited() {
        for bad in [("MAX_RETRIES", "0"), ("MAX_RETRIES", "many"), ("BUDGET_TOKENS", "null")] {
            assert!(limits(&[bad]).unwrap_err().to_string().contains(bad.0), "{bad:?}");
        }
    }
}
