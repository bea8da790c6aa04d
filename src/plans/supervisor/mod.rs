//! The one process that carries all plans.
//!
//! It is alive exactly while it holds its lock. Everything that it starts inherits its mark,
//! by which the next `up` or `down` ends whatever a crash has left.

mod preflight;
mod record;
mod rehearsal;
mod serve;
mod start;
mod stop;

pub use record::{Limits, SupervisorRecord, SupervisorStatus, local, status};
pub use serve::serve;
pub use start::{NIGHT, PreparedNight, prepare};
pub use stop::down;
