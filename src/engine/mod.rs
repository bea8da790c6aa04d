//! The engine. The Stop hook, `loophook check` and the runner all come here, and only the
//! judge can say `passed`. It returns facts, and `report` words them.

mod absent;
mod advance;
pub mod always;
mod approve;
mod arm;
mod assess;
pub mod audit;
mod catch_up;
mod contract;
mod declare;
mod examine;
mod exports;
mod held;
mod ignored;
mod improve;
mod inherit;
mod inspect;
pub mod items;
pub mod known;
mod known_tests;
mod lifecycle;
mod observe;
mod others;
mod place_findings;
mod places;
mod prompt_base;
pub mod prove;
mod prune;
pub mod refusal;
mod reopen;
pub mod reporter;
pub mod restore;
pub mod review;
pub mod select;
pub mod skill;
mod source_tests;
mod trees;
mod unsettled;
mod usage;
mod written;

pub use advance::{AfterTurn, TurnReport, advance};
pub use approve::Approval;
pub use arm::{ArmRequest, Armed, arm, find_command, obstacle, refuse_if_busy};
pub use contract::{DIFF_VARIABLE, RUN_VARIABLE, baseline_readings, known_results, remove_copy};
pub use declare::declare;
pub use lifecycle::{
    add_postscript, disarm, end, end_if_upgraded, hand_over, live_run, note_agent_gone,
    note_late_work, note_work_in_pause, pause, report_fault, report_unjudged, reset, resume,
};
pub use others::{note_tool_call, note_write_without_run};
pub use places::follow;
pub use reopen::{reopen_blocked, reopen_if_changed, reopen_loop, reopen_passed};
pub use trees::{edits, edits_by_people, edits_since_ending};
pub use written::artifacts;
