//! Source code, read with tree-sitter: its tests, its functions and its comments.
//!
//! A language is one file of data and one row in [`LANGUAGES`]. Any text is accepted, and what does
//! not parse still compares word by word. Nothing is compiled before a file is outlined.

mod c;
mod cpp;
mod effects;
mod go;
mod instrument;
mod java;
mod javascript;
mod language;
mod macros;
mod outline;
mod probing;
mod python;
mod ruby;
mod rust;
mod shape;
mod survey;
#[cfg(test)]
mod tests;

pub use effects::Effects;
pub use instrument::{Instruments, Mutation};
pub use javascript::JAVASCRIPT_EXTENSIONS;
pub use language::{Examples, Language};
pub use outline::{Kind, Outline, OutlineItem};
pub use shape::Shape;
pub use survey::{Part, PartKind, Survey};

static LANGUAGES: [&Language; 10] = [
    &c::C,
    &cpp::CPP,
    &go::GO,
    &java::JAVA,
    &javascript::JAVASCRIPT,
    &javascript::TSX,
    &javascript::TYPESCRIPT,
    &python::PYTHON,
    &ruby::RUBY,
    &rust::RUST,
];

/// The extensions of all the languages.
pub fn extensions() -> impl Iterator<Item = &'static str> {
    LANGUAGES.into_iter().flat_map(|language| language.extensions.split_ascii_whitespace())
}

/// The language of a file, by its extension.
pub fn language(path: &str) -> Option<&'static Language> {
    let (_, extension) = path.rsplit_once('.')?;
    LANGUAGES.into_iter().find(|language| super::text::listed(language.extensions, extension))
}
