//! How tasks are carried out. Flags for one repository win over those for all, and both over
//! the repository's `loophook.toml`. The commands in that file also hold for loops that `detect` theirs.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use crate::model::definition::{Definition, Detect, SETTINGS_FILE};
use crate::model::values::words;
use crate::syntax::text;
use crate::sys::files::TextFile;

pub const FILE: &str = SETTINGS_FILE;

const KEYS: [&str; 8] = [
    "verify_mode",
    "setup",
    "test_command",
    "lint_command",
    "types_command",
    "in_place",
    "pr",
    "set",
];

words! {
    #[derive(Default)]
    pub enum VerifyMode {
        /// The acceptance passes. Work that overrules an old test is merged, for a person to look at.
        #[default]
        DevFirst = "dev-first",
        /// Also, the repository's tests gain no failure.
        Tests = "tests",
        /// Also, a checker approves, and nothing is merged that a person must look at.
        Strict = "strict",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub verify_mode: Option<VerifyMode>,
    /// Runs in each new worktree. Empty for none.
    pub setup: Option<String>,
    /// The repository's tests, where detection gets them wrong.
    pub test_command: Option<String>,
    /// The linter, in place of the detected one. Empty for none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lint_command: Option<String>,
    /// The same for the type checker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub types_command: Option<String>,
    pub in_place: Option<bool>,
    /// Push the plan branch, and keep a pull request open for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pr: Option<bool>,
    /// `KEY=VALUE` for the loop of each task, as for `--set`.
    #[serde(alias = "set")]
    pub loop_keys: Vec<String>,
}

impl Settings {
    /// Those of a repository's [`FILE`].
    pub fn committed_in(root: &Path) -> Result<Self> {
        let path = root.join(FILE);
        let file = TextFile::read_if_present(&path)?.unwrap_or_default();
        Self::read(&file.text).with_context(|| path.display().to_string())
    }

    fn read(written: &str) -> Result<Self> {
        let written = written.replace("\r\n", "\n").replace('\r', "\n");
        let table: toml::Table = written.parse().map_err(|error: toml::de::Error| {
            let before = written.get(..error.span().unwrap_or_default().start).unwrap_or_default();
            let line = before.matches('\n').count() + 1;
            anyhow!("line {line}: {}; write it as `setup = \"npm ci\"`", error.message().trim())
        })?;
        let mut keys = toml::Table::new();
        for (key, value) in table {
            let plain = key.to_lowercase().replace('-', "_");
            if !KEYS.contains(&plain.as_str()) {
                let known = text::closest(&plain, KEYS).map_or_else(
                    || format!("the keys are {}", KEYS.join(", ")),
                    |near| format!("did you mean `{near}`?"),
                );
                bail!("there is no setting `{key}`; {known}");
            }
            if plain == "setup" || plain.ends_with("_command") {
                check_command(&key, &value)?;
            }
            if keys.insert(plain, value).is_some() {
                bail!("`{key}` is set twice; remove one");
            }
        }
        let settings: Self =
            keys.try_into().map_err(|error| anyhow!(text::one_line(&error.to_string())))?;
        settings.validate().map(|()| settings)
    }

    /// All in these settings that runs a command, or may.
    pub fn commands(&self) -> impl Iterator<Item = String> {
        let plain =
            [&self.setup, &self.test_command, &self.lint_command, &self.types_command].map(given);
        let keys = self.loop_keys.iter().map(|key| format!("set {key}"));
        plain.into_iter().flatten().map(str::to_owned).chain(keys)
    }

    /// The loop that the `loop_keys` make of this one.
    pub fn applied_to(&self, mut definition: Definition) -> Result<Definition> {
        self.loop_keys.iter().try_for_each(|key| definition.set(key))?;
        Ok(definition)
    }

    pub fn validate(&self) -> Result<()> {
        let mut trial = self.applied_to(Definition { goal: "a task".into(), ..<_>::default() })?;
        if trial.contract().is_empty() {
            trial.check_command = Some("true".into());
        }
        Ok(trial.validate()?)
    }

    /// These settings, with `base` for whatever they leave open.
    pub fn over(self, mut base: Self) -> Self {
        let key = |assignment: &str| assignment.split('=').next().map(|key| key.trim().to_owned());
        base.loop_keys.retain(|old| self.loop_keys.iter().all(|new| key(new) != key(old)));
        Self {
            verify_mode: self.verify_mode.or(base.verify_mode),
            setup: self.setup.or(base.setup),
            test_command: self.test_command.or(base.test_command),
            lint_command: self.lint_command.or(base.lint_command),
            types_command: self.types_command.or(base.types_command),
            in_place: self.in_place.or(base.in_place),
            pr: self.pr.or(base.pr),
            loop_keys: [base.loop_keys, self.loop_keys].concat(),
        }
    }

    /// The commands that are set. One is empty if the project is to do without.
    pub fn gate(&self) -> BTreeMap<Detect, &str> {
        let commands = [
            (Detect::Test, given(&self.test_command)),
            (Detect::Lint, self.lint_command.as_deref()),
            (Detect::Types, self.types_command.as_deref()),
        ];
        commands.into_iter().filter_map(|(kind, command)| Some((kind, command?.trim()))).collect()
    }

    pub fn mode(&self) -> VerifyMode {
        self.verify_mode.unwrap_or_default()
    }

    pub fn works_in_place(&self) -> bool {
        self.in_place.unwrap_or_default()
    }

    pub fn opens_pr(&self) -> bool {
        self.pr.unwrap_or_default()
    }

    pub fn setup_command(&self) -> Option<&str> {
        given(&self.setup)
    }
}

fn check_command(key: &str, value: &toml::Value) -> Result<()> {
    let Some(command) = value.as_str() else {
        bail!("`{key}` must be a command in quotes, or \"\" for none");
    };
    // After a quote, such a space may be meant as text.
    let unquoted = command.split(['\'', '"']).next().unwrap_or_default();
    if unquoted.contains(['\u{a0}', '\u{202f}']) {
        bail!("`{key}` has a no-break space, which a shell reads as a letter; type a plain one");
    }
    Ok(())
}

/// An empty command takes back one that another source has given.
pub fn given(command: &Option<String>) -> Option<&str> {
    command.as_deref().filter(|command| !command.trim().is_empty())
}
