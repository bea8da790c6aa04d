//! Reading test code well enough to tell an edit from a formatter's pass, without a parser.
//!
//! Text becomes tokens ([`lexer`]), in which every block has braces ([`blocks`]). Those are cut
//! into tests, helpers and imports ([`outline`]), each in a form that no formatter changes
//! ([`canonical`]). Any text is accepted: code that does not compile merely compares as changed.

pub mod blocks;
pub mod canonical;
pub mod doctests;
pub mod growth;
pub mod imports;
pub mod language;
pub mod lexer;
pub mod outline;
pub mod tidy;
pub mod token;
