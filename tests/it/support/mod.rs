mod sandbox;

pub use sandbox::{Output, Sandbox, wait_for};
