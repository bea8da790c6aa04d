//! Writing the probes and mutants that were chosen for a file into its text.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use super::source_file::SourceFile;
use crate::change::file::NEW;
use crate::model::mix::Blob;
use crate::syntax::source::{Instruments, Language, Survey};

pub struct ProbedFile {
    language: &'static Language,
    survey: Rc<Survey>,
    instruments: Instruments,
    /// The present file, without probes.
    pub plain: Blob,
    /// The length of the text that was surveyed.
    text_length: usize,
}

impl ProbedFile {
    /// `None` if the file is gone, or was too large to keep.
    pub fn new(file: &SourceFile, instruments: Instruments) -> Option<Self> {
        let new = file.change.new.as_ref()?;
        Some(Self {
            language: file.language,
            survey: Rc::clone(&file.surveys[NEW]),
            instruments,
            plain: Blob { mode: new.mode, bytes: new.bytes.clone()? },
            text_length: file.change.new_text().len(),
        })
    }

    /// The file with probes that record into `folder`. Every line keeps its number.
    pub fn instrumented(&self, folder: &Path, with_mutants: bool) -> Blob {
        let Instruments { probes, mutants, load } = &self.instruments;
        let mutants = if with_mutants { mutants.clone() } else { BTreeMap::new() };
        let instruments = Instruments { probes: probes.clone(), mutants, load: *load };
        let folder = folder.to_string_lossy();
        let insertions =
            instruments.insertions(self.language, &self.survey, self.text_length, &folder);

        // The offsets are those of a text with no byte-order mark, whose lines end with `\n` alone.
        let original = &self.plain.bytes[..];
        let mut rest = original.strip_prefix("\u{feff}".as_bytes()).unwrap_or(original);
        let (mut bytes, mut done) = (original[..original.len() - rest.len()].to_vec(), 0);
        for (offset, text) in insertions {
            for _ in done..offset {
                let (letter, after) = rest.split_at(if rest.starts_with(b"\r\n") { 2 } else { 1 });
                bytes.extend(letter);
                rest = after;
            }
            bytes.extend(text.as_bytes());
            done = offset;
        }
        Blob { mode: self.plain.mode, bytes }
    }
}
