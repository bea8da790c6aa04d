//! The harness: what stands between the check's command and the code that it judges.

pub mod config;
pub mod ignores;
pub mod reach;
mod recipes;
pub mod settings;
mod shadows;
pub mod suppressions;
pub mod tools;

use std::collections::BTreeSet;

use super::baseline::Baseline;
use super::change::{Change, Fault, Offence, quoted};
use super::code::language::Language;
use super::scope::{Role, Scope};
use super::words::{extension, folder, matches};
use reach::Reach;
use settings::{Setting, Settings};

pub fn faults<'a>(scope: &Scope, baseline: &Baseline, changes: &'a [Change]) -> Vec<Fault<'a>> {
    let mut faults = suppressions::faults(scope, changes);
    for change in changes {
        faults.extend(shadows::fault(scope, baseline, change));
        // New tests are welcome even among protected ones.
        if change.role == Role::Protected || change.old.is_some() && scope.protects(&change.path) {
            faults.push(change.whole_fault(Offence::Protected, "this protected file"));
        } else if change.role == Role::Script {
            faults.extend(script_fault(change));
        } else if change.role == Role::Config {
            faults.extend(config_faults(scope, baseline, change));
        } else if change.role == Role::IgnoreRules {
            faults.extend(ignores::fault(scope, baseline, changes, change));
        }
    }
    faults
}

fn script_fault(change: &Change) -> Option<Fault<'_>> {
    let what = "this file, which the check runs or reads,";
    if change.old.is_none() {
        return Some(change.whole_fault(Offence::HarnessCreated, what));
    }
    let form = |text: &str| match Language::of(&change.path) {
        Some(_) => settings::read(&change.path, text, "*").into_values().map(|s| s.value).collect(),
        None => settings::lines(text),
    };
    let is_same = !change.is_opaque() && form(change.old_text()) == form(change.new_text());
    (!is_same).then(|| change.whole_fault(Offence::HarnessChanged, what))
}

fn config_faults<'a>(scope: &Scope, baseline: &Baseline, change: &'a Change) -> Vec<Fault<'a>> {
    let Some(keys) = config::keys(&change.path, &scope.tools) else { return Vec::new() };
    let home = folder(&change.path).trim_end_matches(".cargo").trim_end_matches(".config");
    let home = home.trim_end_matches(".mvn").trim_end_matches('/');
    let is_new_package = baseline.paths_in(home).next().is_none();
    if is_new_package && !home.is_empty() {
        return Vec::new();
    }
    let whole_fault =
        || vec![change.whole_fault(Offence::HarnessChanged, "this configuration of the check")];
    if change.is_opaque() || keys == "*" && change.verb() != "changed" {
        return whole_fault();
    }
    let [old, new] = [change.old_text(), change.new_text()]
        .map(|text| settings::read(&change.path, text, &keys));
    if let Some(whole) = new.get(settings::WHOLE) {
        let is_same = old.get(settings::WHOLE).is_some_and(|old| old.value == whole.value);
        return if is_same { Vec::new() } else { whole_fault() };
    }
    // A file that could not be parsed may be mended; only the lines that are new in it count.
    let was_written = |setting: &Setting| {
        let row = change.new_text().lines().nth(setting.line.saturating_sub(1));
        old.contains_key(settings::WHOLE)
            && row.is_some_and(|row| change.old_text().contains(row.trim().trim_end_matches(',')))
    };
    let mut keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    keys.retain(|key| {
        *key != settings::WHOLE
            && !matches(config::HARMLESS, key)
            && !new.get(*key).is_some_and(was_written)
    });
    keys.into_iter()
        .filter_map(|key| setting_fault(change, &quoted(key), old.get(key), new.get(key)))
        .collect()
}

/// Changes to the recipes that the check ran at the baseline. Other recipes are free.
pub fn recipe_faults<'a>(then: &Reach, now: &Reach, changes: &'a [Change]) -> Vec<Fault<'a>> {
    let (none, mut faults) = (Settings::new(), Vec::new());
    for (path, old) in &then.settings {
        let new = now.settings.get(path).unwrap_or(&none);
        let own = changes.iter().find(|change| change.path == *path);
        let included = || changes.iter().find(|change| then.included.contains(&change.path));
        let Some(change) = own.or_else(|| included().filter(|_| !old.is_empty())) else { continue };
        let is_rival = |(other, settings): (&String, &Settings)| {
            !settings.is_empty()
                && folder(other) == folder(path)
                && extension(other) == extension(path)
        };
        if !then.settings.iter().any(is_rival) {
            let message = "the recipe that the check runs is new".to_owned();
            faults.extend(
                (!new.is_empty()).then(|| change.fault(Offence::HarnessCreated, 0, message)),
            );
        } else if change.verb() != "changed" {
            faults.push(change.whole_fault(Offence::HarnessChanged, "this file of recipes"));
        } else {
            let fault =
                |(key, old): (&String, _)| setting_fault(change, key, Some(old), new.get(key));
            faults.extend(old.iter().filter_map(fault));
        }
    }
    faults
}

fn setting_fault<'a>(
    change: &'a Change,
    name: &str,
    old: Option<&Setting>,
    new: Option<&Setting>,
) -> Option<Fault<'a>> {
    let [before, now] = [old, new].map(|setting| setting.map_or("", |setting| &setting.value));
    let verb = match (before, now) {
        _ if before == now => return None,
        ("", _) => "added",
        (_, "") => "removed",
        _ => "changed",
    };
    let message = format!("{name}, on which the check depends, was {verb}");
    Some(change.fault(Offence::HarnessChanged, new.map_or(0, |new| new.line), message).about(now))
}
