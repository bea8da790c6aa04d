//! The results that are known for the tip of the plan branch, from the rehearsal or the last merge.
//! The next task's worktree is made of the same commit and the same checkout, and starts with them.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::state::{self, Plan};
use crate::engine::known::Known;
use crate::model::definition::Check;
use crate::model::pass::CheckResult;
use crate::store::settings::Settings;
use crate::sys::versioned;
use crate::tree::worktree::{self, Worktree};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct StoredBaseline {
    origin: Ingredients,
    known: Known,
}

/// What a clean worktree is made of.
#[derive(PartialEq, Serialize, Deserialize)]
struct Ingredients {
    commit: String,
    setup: Option<String>,
    /// Of the checkout, from which the worktree gets its packages and ignored files.
    surroundings: u64,
}

impl Ingredients {
    fn of(plan: &Plan, settings: &Settings, commit: &str, known: &Known) -> Option<Self> {
        Some(Self {
            commit: commit.to_owned(),
            setup: settings.setup_command().map(str::to_owned),
            surroundings: known.conditions(&plan.root, &[])?.surroundings,
        })
    }
}

/// The results of checks that have just run in a clean worktree. There are none if a source was
/// written meanwhile, since a run must see such checks at work to learn which files are theirs.
pub fn measured_in(tree: &Worktree, contract: &[Check], results: &[CheckResult]) -> Known {
    let known = Known::of(contract, results);
    match (known.conditions(&tree.path, &[]), tree.furnished_at()) {
        (Some(conditions), Ok(furnished)) if conditions.last_edit <= furnished => known,
        _ => Known::default(),
    }
}

/// Gives the known results to a worktree of `commit` that has just been furnished.
pub fn hand_to(tree: &Worktree, plan: &Plan, settings: &Settings, commit: &str) {
    let env = worktree::env(&tree.path);
    known_for(plan, settings, commit).remember(&tree.path, &env, SystemTime::now());
}

/// `known` must come from a clean worktree of `commit`, which has just been furnished.
pub fn note(plan: &Plan, settings: &Settings, commit: &str, known: Known) {
    if let Some(origin) = Ingredients::of(plan, settings, commit, &known) {
        // If this fails, the next task takes its baseline as usual.
        let _ = file(plan)
            .and_then(|file| versioned::write(&file, VERSION, &StoredBaseline { origin, known }));
    }
}

pub fn known_for(plan: &Plan, settings: &Settings, commit: &str) -> Known {
    let Ok(Some(memory)) =
        file(plan).and_then(|file| versioned::read::<StoredBaseline>(&file, VERSION))
    else {
        return Known::default();
    };
    let is_current = memory.origin.commit == commit
        && Ingredients::of(plan, settings, commit, &memory.known) == Some(memory.origin);
    if is_current { memory.known } else { Known::default() }
}

fn file(plan: &Plan) -> Result<PathBuf> {
    Ok(state::folder(&plan.name)?.join("baseline.json"))
}
