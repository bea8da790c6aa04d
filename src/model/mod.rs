//! What loops, evidence and verdicts are. No I/O and no clock.

pub mod advice;
pub mod aim;
pub mod arguments;
pub mod definition;
pub mod edit;
pub mod evidence;
pub mod exit_when;
pub mod finding;
pub mod inference;
pub mod item;
pub mod journal;
pub mod judge;
pub mod mix;
pub mod obligation;
pub mod pass;
pub mod preset;
pub mod progress;
pub mod roll;
pub mod setback;
pub mod skill;
pub mod snapshots;
pub mod tally;
pub mod trials;
pub mod values;
pub mod verdict;
pub mod warning;
