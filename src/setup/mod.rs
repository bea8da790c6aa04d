//! Putting loophook and its loops into an agent's configuration, and taking them out again.

pub mod doctor;
pub mod import;
pub mod install;
mod json;
mod manifest;
pub mod plan;
mod registration;
mod settings;
pub mod skill;
pub mod target;
pub mod templates;
