//! Which folders have been copied where, and re-pointing whatever names them.

use std::io;
use std::path::{Path, PathBuf};

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::Result;

use crate::sys::files::{self, resolve_folders, tidy};
use crate::sys::names;

pub struct Moves {
    /// Each name of an original, with its copy.
    folders: Vec<(PathBuf, PathBuf)>,
    spellings: AhoCorasick,
    /// One for each spelling.
    replacements: Vec<String>,
}

impl Moves {
    pub fn new(mut folders: Vec<(PathBuf, PathBuf)>) -> Result<Self> {
        folders.sort_by_key(|(from, _)| std::cmp::Reverse(from.as_os_str().len()));
        let (mut spellings, mut replacements) = (Vec::new(), Vec::new());
        for (from, to) in &folders {
            for spelling in spellings_of(from) {
                spellings.push(names::bytes(&spelling));
                replacements.push(portable(to));
            }
        }
        let spellings =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(spellings)?;
        Ok(Self { folders, spellings, replacements })
    }

    /// Where a path is in the copy. One that leads into no original stays as it is.
    pub fn path(&self, path: &Path) -> PathBuf {
        for (from, to) in &self.folders {
            if let Ok(rest) = path.strip_prefix(from) {
                // Collecting the components drops the slash that joining an empty rest leaves.
                return to.join(rest).components().collect();
            }
        }
        path.to_owned()
    }

    /// What the copy of this link should hold, to lead to the same file or to its copy.
    pub fn link(&self, link: &Path) -> io::Result<PathBuf> {
        Ok(self.target(link, std::fs::read_link(link)?))
    }

    /// The same, if the link had this target.
    pub fn target(&self, link: &Path, target: PathBuf) -> PathBuf {
        let folder = link.with_file_name("");
        let real = resolve_folders(&folder.join(&target));
        // A link outside may lead back in.
        let back = files::canonical(&real).ok().filter(|end| self.path(end) != *end);
        let moved = self.path(back.as_ref().filter(|_| self.path(&real) == real).unwrap_or(&real));
        if tidy(&self.path(&folder).join(&target)) == moved { target } else { moved }
    }

    /// Whether an original's path occurs anywhere in these bytes.
    pub fn is_named_in(&self, bytes: &[u8]) -> bool {
        self.spellings.is_match(bytes)
    }

    /// The text with every path into an original re-pointed, if it has any.
    pub fn text(&self, text: &[u8]) -> Option<Vec<u8>> {
        let is_name =
            |byte: &u8| byte.is_ascii_alphanumeric() || *byte > 127 || b"._-".contains(byte);
        let mut moved = Vec::new();
        self.spellings.replace_all_with_bytes(text, &mut moved, |found, spelling, moved| {
            let is_path = |byte: &u8| is_name(byte) || b"/~*})".contains(byte);
            let before = text[..found.start()].rsplit(|byte| !is_path(byte)).next();
            // As in `file:///path` and `-I/path`.
            let starts = matches!(before, Some([] | b"//" | b"-" | [b'-', b'A'..=b'Z']));
            let is_whole = starts && !text.get(found.end()).is_some_and(is_name);
            moved.extend(if is_whole {
                self.replacements[found.pattern()].as_bytes()
            } else {
                spelling
            });
            true
        });
        (moved != text).then_some(moved)
    }
}

/// The ways in which shell lines, URLs and build files write a folder.
fn spellings_of(folder: &Path) -> impl Iterator<Item = String> + use<> {
    let mut plain = vec![portable(folder)];
    let home = std::env::home_dir();
    if let Some(rest) = home.and_then(|home| Some(portable(folder.strip_prefix(home).ok()?))) {
        let homes = ["~", "$HOME", "${HOME}", "\"$HOME\"", "\"${HOME}\""];
        plain.extend(homes.map(|home| format!("{home}/{rest}")));
    }
    if cfg!(windows) {
        plain.extend([r"\", r"\\"].map(|separator| portable(folder).replace('/', separator)));
    }
    plain
        .into_iter()
        .flat_map(|path| [" ", r"\ ", "%20", "$ "].map(|space| path.replace(' ', space)))
}

/// With forward slashes, which every shell and Windows itself accept.
pub fn portable(path: &Path) -> String {
    let text = names::of(path);
    text.strip_prefix("//?/").unwrap_or(&text).to_owned()
}
