//! A loop: the keys under `loop:` in a skill.

mod assignment;
mod keys;
#[cfg(test)]
mod tests;
mod validation;

pub use keys::*;
