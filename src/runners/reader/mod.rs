//! What a tool's reader is made of.

pub mod command;
pub mod fingerprint;
pub mod rules;
pub mod run;
pub mod scan;
