//! The patch of a few edits to ordinary text files, made from [loose](super::loose) objects.
//!
//! A stop writes a patch before its check can start, and git would take a quarter of the stop to
//! make it. Whatever is large, binary or needs quoting is left to git.

use std::collections::BTreeSet;
use std::ops::Range;

use similar::{Algorithm, DiffTag};

use super::folder::{Entry, Folder};
use super::loose::{self, Object};
use super::store::VERSION;
use super::watched;
use crate::model::mix::Mode;
use crate::model::snapshots::Snapshots;
use crate::sys::{files, names};

/// Git is quicker beyond these. The last two count both sides of all files.
const MAX_FILES: usize = 16;
const MAX_BYTES: usize = 128 << 10;
const MAX_LINES: usize = 3000;

/// Git's defaults: the unchanged lines around an edit, and the most bytes of a hunk's heading.
const CONTEXT: usize = 3;
const MAX_HEADING: usize = 80;

/// A file that was added, deleted or edited.
struct Difference {
    path: String,
    old: Option<Entry>,
    new: Option<Entry>,
}

impl Snapshots {
    /// `None` if git must make the patch.
    pub(super) fn small_patch(&self, from: &str, to: &str) -> Option<Vec<u8>> {
        // The store of an older run may use SHA-256.
        if self.version != VERSION {
            return None;
        }
        let mut differences = Vec::new();
        self.compare("", self.loose_folder(from)?, self.loose_folder(to)?, &mut differences)?;
        differences.sort_by_cached_key(|difference| names::bytes(&difference.path));

        let mut budget = Budget { bytes: MAX_BYTES, lines: MAX_LINES };
        let mut new_texts = Vec::new();
        for Difference { new, .. } in &differences {
            new_texts.push(budget.admit(self.loose_content(new.as_ref())?)?);
        }
        self.loosen_old_files(&differences)?;
        let mut patch = Vec::new();
        for (difference, new) in differences.iter().zip(new_texts) {
            let old = budget.admit(self.loose_content(difference.old.as_ref())?)?;
            difference.write(&old, &new, &mut patch);
        }
        Some(patch)
    }

    /// Adds the files that differ between two folders. `prefix` is their path with a slash.
    fn compare(
        &self,
        prefix: &str,
        old: Folder,
        new: Folder,
        found: &mut Vec<Difference>,
    ) -> Option<()> {
        for name in BTreeSet::from_iter(old.entries.keys().chain(new.entries.keys())) {
            let (old, new) = (old.entries.get(name), new.entries.get(name));
            if old == new || (prefix.is_empty() && name == watched::FOLDER) {
                continue;
            }
            let path = format!("{prefix}{name}");
            if old.into_iter().chain(new).all(Entry::is_folder) {
                let open = |entry: Option<&Entry>| match entry {
                    Some(entry) => self.loose_folder(&files::hex(&entry.id)),
                    None => Some(Folder::default()),
                };
                self.compare(&format!("{path}/"), open(old)?, open(new)?, found)?;
                continue;
            }
            let difference = Difference { path, old: old.cloned(), new: new.cloned() };
            if !difference.is_ordinary() || found.len() == MAX_FILES {
                return None;
            }
            found.push(difference);
        }
        Some(())
    }

    fn loose_folder(&self, id: &str) -> Option<Folder> {
        Folder::parse(&loose::read(&self.git_dir, id)?)
    }

    /// A file that is not there is empty.
    fn loose_content(&self, file: Option<&Entry>) -> Option<Vec<u8>> {
        match file {
            Some(file) => loose::read(&self.git_dir, &files::hex(&file.id)),
            None => Some(Vec::new()),
        }
    }

    /// Asks git for the old files that lie in packs, so that the next stop need not.
    fn loosen_old_files(&self, differences: &[Difference]) -> Option<()> {
        let old_files = differences.iter().filter_map(|difference| difference.old.as_ref());
        let mut packed: Vec<_> = old_files.map(|file| files::hex(&file.id)).collect();
        packed.retain(|id| !loose::exists(&self.git_dir, id));
        for content in self.blobs(&packed).ok()? {
            let content = content.filter(|content| content.len() <= loose::MAX_BYTES)?;
            let _lock = self.lock_store().ok()?;
            Object::new("blob", &content).write(&self.git_dir).ok()?;
        }
        Some(())
    }
}

/// How much more text may be compared.
struct Budget {
    bytes: usize,
    lines: usize,
}

impl Budget {
    /// `None` if the content is binary, or too much.
    fn admit(&mut self, content: Vec<u8>) -> Option<Vec<u8>> {
        self.bytes = self.bytes.checked_sub(content.len())?;
        self.lines = self.lines.checked_sub(lines_of(&content).len())?;
        if content.contains(&0) { None } else { Some(content) }
    }
}

impl Difference {
    /// False for a link, a change of mode, or a name that git would quote or end with a tab.
    fn is_ordinary(&self) -> bool {
        let modes = [&self.old, &self.new].into_iter().flatten().map(|entry| &entry.mode);
        let modes: Vec<_> = modes.map(|mode| Mode::from_octal(mode)).collect();
        let is_special = |letter: char| letter.is_ascii_control() || " \"\\".contains(letter);
        matches!(modes[0], Some(Mode::File | Mode::Executable))
            && modes.first() == modes.last()
            && !self.path.contains(is_special)
    }

    fn write(&self, old: &[u8], new: &[u8], patch: &mut Vec<u8>) {
        let path = &self.path;
        let ids = [&self.old, &self.new].map(|side| side.as_ref().map_or([0; 20], |file| file.id));
        let index = format!("index {:.7}..{:.7}", files::hex(&ids[0]), files::hex(&ids[1]));
        let (mut from, mut to) = (format!("a/{path}"), format!("b/{path}"));
        let mut header = format!("diff --git {from} {to}\n");
        match (&self.old, &self.new) {
            (None, Some(Entry { mode, .. })) => {
                header += &format!("new file mode {mode}\n{index}\n");
                from = "/dev/null".into();
            }
            (Some(Entry { mode, .. }), None) => {
                header += &format!("deleted file mode {mode}\n{index}\n");
                to = "/dev/null".into();
            }
            (Some(Entry { mode, .. }), Some(_)) => header += &format!("{index} {mode}\n"),
            (None, None) => return,
        }
        // An empty file that comes or goes has no hunks.
        if old != new {
            header += &format!("--- {from}\n+++ {to}\n");
        }
        patch.extend(names::bytes(&header));
        write_hunks(&lines_of(old), &lines_of(new), patch);
    }
}

/// Each with its line end. To git, a lone carriage return is none.
fn lines_of(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

/// A line of either side, or of both.
struct Line<'a> {
    sign: u8,
    text: &'a [u8],
}

fn write_hunks(old: &[&[u8]], new: &[&[u8]], patch: &mut Vec<u8>) {
    let lines = merged(old, new);
    let edited: Vec<_> = (0..lines.len()).filter(|&index| lines[index].sign != b' ').collect();
    // Edits whose contexts would touch share a hunk.
    for group in edited.chunk_by(|one, next| next - one <= 2 * CONTEXT + 1) {
        let end = lines.len().min(group[group.len() - 1] + CONTEXT + 1);
        let hunk = group[0].saturating_sub(CONTEXT)..end;
        let (in_old, in_new) = (side(&lines, &hunk, b'+'), side(&lines, &hunk, b'-'));
        patch.extend(format!("@@ -{} +{} @@", label(&in_old), label(&in_new)).bytes());
        if let Some(heading) = heading(&old[..in_old.start]) {
            patch.push(b' ');
            patch.extend_from_slice(heading);
        }
        patch.push(b'\n');
        for Line { sign, text } in &lines[hunk] {
            patch.push(*sign);
            patch.extend_from_slice(text);
            if !text.ends_with(b"\n") {
                patch.extend_from_slice(b"\n\\ No newline at end of file\n");
            }
        }
    }
}

/// All lines of both sides, in the order of a patch.
fn merged<'a>(old: &[&'a [u8]], new: &[&'a [u8]]) -> Vec<Line<'a>> {
    let mut lines = Vec::new();
    for operation in similar::capture_diff_slices(Algorithm::Myers, old, new) {
        let (tag, in_old, in_new) = operation.as_tag_tuple();
        let mut add =
            |sign, texts: &[&'a [u8]]| lines.extend(texts.iter().map(|text| Line { sign, text }));
        match tag {
            DiffTag::Equal => add(b' ', &old[in_old]),
            DiffTag::Delete => add(b'-', &old[in_old]),
            DiffTag::Insert => add(b'+', &new[in_new]),
            DiffTag::Replace => {
                add(b'-', &old[in_old]);
                add(b'+', &new[in_new]);
            }
        }
    }
    lines
}

/// Where a hunk lies in the side that lacks the lines with `other_sign`.
fn side(lines: &[Line], hunk: &Range<usize>, other_sign: u8) -> Range<usize> {
    let count = |end: usize| lines[..end].iter().filter(|line| line.sign != other_sign).count();
    count(hunk.start)..count(hunk.end)
}

fn label(lines: &Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        count => format!("{},{count}", lines.start + 1),
    }
}

/// What git takes for the enclosing function: the last line before a hunk that starts like a name.
fn heading<'a>(before: &[&'a [u8]]) -> Option<&'a [u8]> {
    let starts_name = |line: &&&[u8]| line[0].is_ascii_alphabetic() || b"_$".contains(&line[0]);
    let line = before.iter().rfind(starts_name)?;
    let line = &line[..line.len().min(MAX_HEADING)];
    // Git ends it before a letter that the limit has cut in two.
    Some(line.trim_ascii_end().utf8_chunks().next()?.valid().as_bytes())
}
