//! Always-on: in a repository that has it, every turn that changes files is a run.
//!
//! A prompt only notes the files ([`turn::begin`]). The run starts at the stop, and only if the
//! agent has changed some ([`turn::run_if_changed`]). From then on it is a run like any other,
//! except that no check was run for its baseline. [`super::prompt_base`] makes up for that.

mod authors;
mod checkout;
mod start;
pub mod turn;
pub(super) mod unrun;

pub use checkout::{around, loop_around, turn_off, turn_on, warm_up};
