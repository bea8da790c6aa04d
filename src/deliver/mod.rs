//! Delivering the work in a worktree, for a plan's task and for a lone run alike: commit it, check
//! the commit as committed, move the branch, and keep a pull request open.

pub mod branch;
pub mod candidate;
pub mod lone_run;
pub mod packages;
pub mod pull_request;
pub mod work;
