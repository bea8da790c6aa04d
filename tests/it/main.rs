//! Every test that runs the binary, in one executable so that we link once.
//!
//! Tests marked `#[ignore]` need the real agent CLIs, test runners or browser that
//! `.ci/tools` installs. `.ci/run` runs them too.

#![allow(clippy::unwrap_used)]

mod arming;
mod audit;
mod cheats;
mod checklists;
mod checks;
mod claude;
mod claude_feature;
mod claude_sessions;
mod compatibility;
mod completions;
mod confinement;
mod confinement_tools;
mod copies;
mod dashboard;
mod dashboard_browser;
mod dashboard_plans;
mod dashboard_review;
mod define;
mod delivery;
mod delivery_layouts;
mod doctor;
mod documented;
mod endings;
mod evidence;
mod export;
mod faults;
mod features;
mod first_use;
mod guard;
mod guides;
mod help;
mod hosts;
mod import;
mod install;
mod installers;
mod layers;
mod loop_md;
mod narrowing;
mod nested_worktrees;
mod nights;
mod numbers;
mod one_tree;
mod other_people;
mod oversight;
mod own_folders;
mod plan_branch;
mod plan_files;
mod plan_history;
mod plan_tasks;
mod prove;
mod providers;
mod pull_requests;
mod putting_back;
mod ready_loops;
mod restore;
mod rig;
mod run;
mod run_processes;
mod run_worktree;
mod sessions;
mod signs;
mod skills;
mod standing;
mod status;
mod stops;
mod suites;
mod supervisor;
mod support;
mod trust;
mod verdicts;
mod worktrees;
