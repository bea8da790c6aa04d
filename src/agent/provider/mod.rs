//! Agent CLIs as data: how to launch each, and which dialect it speaks.
//!
//! The built-in providers and a user's `providers.toml` share one format. A project cannot
//! describe a provider, so a cloned repository never chooses the program that we run.

mod claude;
mod codex;
mod dialect;
mod dialects;
mod fields;
mod gemini;
mod opencode;
mod permissions;
mod reader;
mod report;
pub mod toolchain;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;

use crate::model::values::Span;
use crate::setup::doctor::{Diagnosis, Level};
use crate::store;
use crate::syntax::text;
use crate::sys::files::TextFile;

pub use claude::MAKER_ROUTE;
pub use dialect::Dialect;
pub use permissions::{Access, Permissions};
use reader::OutputReader;
pub use report::{Failure, LaunchReport, Usage};

pub const DEFAULT: &str = "claude";

const BUILT_IN: &str = include_str!("built_in.toml");

const VERSION: u32 = 1;

const PLACEHOLDERS: [&str; 8] =
    ["folder", "model", "policy", "policy_file", "prompt", "prompt_file", "relay", "session"];

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    #[serde(skip)]
    pub name: String,
    extends: Option<String>,
    pub program: String,
    pub dialect: Dialect,
    fields: fields::Fields,
    args: Vec<String>,
    edit: Vec<String>,
    read_only: Vec<String>,
    bypass: Vec<String>,
    pub model: Option<String>,
    with_model: Vec<String>,
    start: Vec<String>,
    resume: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// The variables that mark a session of this CLI. Once loaded, those of every provider.
    unset: Vec<String>,
    /// Commands that the agent may run besides the check.
    pub allow: Vec<String>,
    pub timeout: Span,
    pub idle_timeout: Option<Span>,
    pub retry_after: Span,
    pub max_wait: Span,
    pub caveat: Option<String>,
}

impl Default for Provider {
    fn default() -> Self {
        Self {
            name: String::new(),
            extends: None,
            program: String::new(),
            dialect: dialect::TEXT,
            fields: fields::Fields::default(),
            args: Vec::new(),
            edit: Vec::new(),
            read_only: Vec::new(),
            bypass: Vec::new(),
            model: None,
            with_model: Vec::new(),
            start: Vec::new(),
            resume: Vec::new(),
            env: BTreeMap::new(),
            unset: Vec::new(),
            allow: Vec::new(),
            timeout: Span(Duration::from_hours(2)),
            idle_timeout: None,
            retry_after: Span(Duration::from_mins(1)),
            max_wait: Span(Duration::from_hours(12)),
            caveat: None,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File<P> {
    version: Option<u32>,
    #[serde(default = "BTreeMap::new")]
    providers: BTreeMap<String, P>,
}

/// The file in which a user changes a provider or describes a new one.
fn user_file() -> Result<PathBuf> {
    Ok(store::home()?.join("providers.toml"))
}

/// The providers' section of `doctor`. None is needed for a loop in a session.
pub fn examine() -> Vec<Diagnosis> {
    let finding = |level, message| Diagnosis { level, topic: "provider", message };
    let describe = |provider: &Provider| {
        let found = provider.locate().map(|path| path.display().to_string());
        let place = found.unwrap_or_else(|_| "not installed".into());
        let caveat = provider.caveat.as_ref().map(|caveat| format!(" ({caveat})"));
        format!("{}: {place}{}", provider.name, caveat.unwrap_or_default())
    };
    match Provider::all().and_then(|all| Ok((all, user_file()?))) {
        Ok((all, file)) => (all.iter().map(describe))
            .chain([format!("your own go in {}", file.display())])
            .map(|message| finding(Level::Ok, message))
            .chain(all.iter().filter_map(Provider::too_old).map(|why| finding(Level::Problem, why)))
            .collect(),
        Err(error) => vec![finding(Level::Problem, format!("{error:#}"))],
    }
}

impl Provider {
    /// A reader for the output of one launch.
    pub fn reader(&self) -> OutputReader<'_> {
        OutputReader::new(self.dialect, &self.fields)
    }

    pub fn all() -> Result<Vec<Self>> {
        let path = user_file()?;
        let text = TextFile::read_if_present(&path)?.unwrap_or_default().text;
        parse(&text).with_context(|| path.display().to_string())
    }

    /// The provider of this name, which must be installed.
    pub fn find(name: &str) -> Result<Self> {
        let all = Self::all()?;
        let Some(provider) = all.iter().find(|p| p.name.eq_ignore_ascii_case(name.trim())) else {
            let known: Vec<_> = all.iter().map(|provider| provider.name.as_str()).collect();
            let (known, file) = (known.join(", "), user_file()?.display().to_string());
            bail!("`{name}` is not a provider; use one of {known}, or describe it in {file}");
        };
        provider.locate()?;
        Ok(provider.clone())
    }

    /// Where the program is. On Windows this finds npm's `.cmd` shims too.
    pub fn locate(&self) -> Result<PathBuf> {
        let Self { name, program, .. } = self;
        let in_home = program.strip_prefix("~/").zip(std::env::home_dir());
        let path = in_home.map_or_else(|| program.into(), |(rest, home)| home.join(rest));
        which::which(path).map_err(|_| {
            let remedy = "install it, or choose another with --provider";
            anyhow!("provider `{name}` needs `{program}`, which is not on the PATH; {remedy}")
        })
    }

    /// A complaint, if the program is too old. A wrapper of the user's is not asked.
    pub fn too_old(&self) -> Option<String> {
        let is_the_cli =
            |path: &PathBuf| path.file_stem().is_some_and(|stem| stem == self.dialect.name);
        self.dialect.oldest?.demand_of(&self.locate().ok().filter(is_the_cli)?)
    }

    pub fn takes_model(&self) -> bool {
        !self.with_model.is_empty()
    }

    /// Whether it has a way to be launched for looking only, as one that is meant to review has.
    pub fn can_be_read_only(&self) -> bool {
        !self.read_only.is_empty() || self.dialect.policy.is_some()
    }

    pub fn can_resume(&self) -> bool {
        !self.resume.is_empty()
    }

    /// The arguments of one launch, with their placeholders still in them.
    pub fn arguments(&self, access: Access, resuming: bool) -> impl Iterator<Item = &String> {
        let access = match access {
            Access::ReadOnly => &self.read_only,
            Access::Bypass if !self.bypass.is_empty() => &self.bypass,
            Access::Edit | Access::Bypass => &self.edit,
        };
        let model = if self.model.is_some() { self.with_model.as_slice() } else { &[] };
        let last = if resuming { &self.resume } else { &self.start };
        self.args.iter().chain(access).chain(model).chain(last)
    }

    /// Whether an inherited variable belongs to the agent session that started us.
    pub fn unsets(&self, variable: &str) -> bool {
        self.unset.iter().any(|name| match name.strip_suffix('*') {
            Some(prefix) => variable.starts_with(prefix),
            None => variable == name,
        })
    }

    /// The permissions in the CLI's own words, if it has any, and a name for their file.
    pub fn policy(&self, permissions: &Permissions) -> Result<Option<(&'static str, String)>> {
        let rules = permissions.rules(&self.allow);
        self.dialect.policy.map(|(name, write)| Ok((name, write(&rules)?))).transpose()
    }

    fn validate(&self) -> Result<()> {
        let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_' | '.');
        ensure!(self.name.chars().all(is_plain), "name it with letters, digits, `-` and `_`");
        ensure!(!self.program.trim().is_empty(), "give it a `program`, or an `extends`");
        ensure!(
            self.resume.is_empty() || self.resume.iter().any(|arg| arg.contains("{session}")),
            "`resume` must pass {{session}}, or it could resume somebody else's conversation"
        );
        ensure!(
            self.model.is_none() || self.takes_model(),
            "`model` needs `with_model`, the arguments that pass {{model}}"
        );
        self.fields.validate(self.dialect)?;
        let lists = [&self.args, &self.edit, &self.read_only, &self.bypass, &self.with_model];
        let lists = lists.into_iter().chain([&self.start, &self.resume]).flatten();
        for template in lists.chain(self.env.values()) {
            let mut unknown = None;
            expand(template, |name| {
                unknown = unknown.or((!PLACEHOLDERS.contains(&name)).then_some(name));
                None
            });
            if let Some(name) = unknown {
                bail!("{{{name}}} is not one of the placeholders: {}", PLACEHOLDERS.join(", "));
            }
        }
        Ok(())
    }
}

/// Fills each `{name}` in one pass, so that a value is never read as a template. Other braces,
/// and a shell's `${name}`, stay as they are.
pub fn expand<'a>(template: &'a str, mut value: impl FnMut(&'a str) -> Option<String>) -> String {
    let is_name = |name: &str| {
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
    };
    let mut pieces = template.split('{');
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    let mut after_dollar = filled.ends_with('$');
    for piece in pieces {
        let placeholder = piece.split_once('}').filter(|(name, _)| is_name(name) && !after_dollar);
        match placeholder.and_then(|(name, rest)| Some((value(name)?, rest))) {
            Some((value, rest)) => filled.extend([&value, rest]),
            None => filled.extend(["{", piece]),
        }
        after_dollar = piece.ends_with('$');
    }
    filled
}

/// The built-in providers with a user's file laid over them, key by key.
fn parse(user: &str) -> Result<Vec<Provider>> {
    // Read once for its errors, which then point at a line.
    let version = toml::from_str::<File<Provider>>(user)?.version.unwrap_or(VERSION);
    ensure!(version == VERSION, "version {version} is not known; upgrade loophook");
    let mut tables = toml::from_str::<File<toml::Table>>(BUILT_IN)?.providers;
    for (name, keys) in toml::from_str::<File<toml::Table>>(user)?.providers {
        lay_over(tables.entry(name.to_lowercase()).or_default(), keys);
    }
    let build = |name: &String| {
        let mut provider: Provider = inherit(&tables, name, 0)?.try_into()?;
        provider.name.clone_from(name);
        provider.validate().map(|()| provider)
    };
    let mut providers = (tables.keys())
        .map(|name| build(name).with_context(|| format!("[providers.{name}]")))
        .collect::<Result<Vec<_>>>()?;
    let unset: Vec<_> = providers.iter().flat_map(|provider| provider.unset.clone()).collect();
    providers.iter_mut().for_each(|provider| provider.unset.clone_from(&unset));
    Ok(providers)
}

fn inherit(
    tables: &BTreeMap<String, toml::Table>,
    name: &str,
    depth: usize,
) -> Result<toml::Table> {
    let own = tables.get(&name.to_lowercase()).with_context(|| {
        let known: Vec<_> = tables.keys().collect();
        format!("`extends` names `{name}`, which is not one of: {}", text::some_of(&known, 20))
    })?;
    let Some(base) = own.get("extends").and_then(toml::Value::as_str) else {
        return Ok(own.clone());
    };
    ensure!(depth < tables.len(), "`extends` goes round in a circle; remove one");
    let mut keys = inherit(tables, base, depth + 1)?;
    lay_over(&mut keys, own.clone());
    Ok(keys)
}

fn lay_over(base: &mut toml::Table, keys: toml::Table) {
    for (key, value) in keys {
        match (base.get_mut(&key), value) {
            (Some(toml::Value::Table(inner)), toml::Value::Table(keys)) => inner.extend(keys),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::{Access, Provider, expand, parse};
    use crate::testing::seeded;

    pub fn named(user: &str, name: &str) -> Provider {
        parse(user).unwrap().into_iter().find(|provider| provider.name == name).unwrap()
    }

    #[test]
    fn a_users_keys_are_laid_over_the_built_in_ones() {
        let file = "[providers.Gemini]\nenv.EXTRA = '1'\n\
                    [providers.quick]\nextends = 'gemini'\nmodel = 'flash'";
        let quick = named(file, "quick");
        assert_eq!(quick.env.keys().collect::<Vec<_>>(), ["EXTRA", "GEMINI_CLI_TRUST_WORKSPACE"]);
        let arguments: Vec<_> = quick.arguments(Access::Edit, true).skip(4).collect();
        assert_eq!(
            arguments,
            ["--approval-mode", "auto_edit", "--model", "{model}", "--resume", "{session}"]
        );
    }

    #[test]
    fn no_built_in_provider_bypasses_permissions_unasked() {
        for provider in parse("").unwrap() {
            for access in [Access::Edit, Access::ReadOnly] {
                let line: String = provider.arguments(access, false).cloned().collect();
                let risky = ["bypass", "danger", "yolo", "--auto"].map(|word| line.contains(word));
                assert_eq!(risky, [false; 4], "{line}");
            }
        }
    }

    #[test]
    fn mistakes_name_their_place_and_remedy() {
        for (file, remedy) in [
            ("[providers.x]\nprogram = 'x'\nargz = []", "line 3"),
            ("[providers.x]\nprogram = 'x'\ntimeout = 'soon'", "write 90s"),
            ("[providers.x]\nargs = []", "[providers.x]: give it a `program`"),
            ("[providers.x]\nextends = 'cloud'", "not one of: claude"),
            ("[providers.x]\nextends = 'x'", "in a circle"),
            ("[providers.claude]\nresume = ['--continue']", "must pass {session}"),
            ("[providers.claude]\nargs = ['{promt}']", "{promt} is not one of"),
            ("[providers.'../x']\nprogram = 'x'", "name it with letters"),
            ("[providers.x]\nprogram = 'x'\ndialect = 'json'", "needs `fields.reply`"),
            ("version = 2", "upgrade loophook"),
        ] {
            let error = format!("{:#}", parse(file).unwrap_err());
            assert!(error.contains(remedy), "{file}: {error}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_value_is_never_read_as_a_template(value in r"(\{folder\}|[{}$a ]){0,8}") {
            let filled = expand("{prompt}{folder} ${folder} {} {\"a\":1}", |name| match name {
                "prompt" => Some(value.clone()),
                _ => Some("/here".into()),
            });
            prop_assert_eq!(filled, value + "/here ${folder} {} {\"a\":1}");
        }
    }
}
