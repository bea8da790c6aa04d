//! A tree that differs from the present one in a few files.

use std::collections::BTreeMap;

/// What to lay over the present tree. `None` deletes the file. Paths start at the project's root,
/// as [`crate::sys::names`] text.
pub type Mix = BTreeMap<String, Option<Blob>>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blob {
    pub mode: Mode,
    /// The content of a file, or the target of a link.
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    File,
    Executable,
    Link,
}

impl Blob {
    /// An ordinary file.
    pub fn file(bytes: impl Into<Vec<u8>>) -> Self {
        Self { mode: Mode::File, bytes: bytes.into() }
    }
}

impl Mode {
    /// As git writes it.
    pub fn octal(self) -> &'static str {
        match self {
            Self::File => "100644",
            Self::Executable => "100755",
            Self::Link => "120000",
        }
    }

    /// `None` for a folder or a submodule.
    pub fn from_octal(octal: &str) -> Option<Self> {
        [Self::File, Self::Executable, Self::Link].into_iter().find(|mode| mode.octal() == octal)
    }
}
