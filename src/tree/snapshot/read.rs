//! Reading snapshots and comparing them. Paths start at the top. Unless a method says otherwise, it
//! knows only the project's own files, and not the watched ones.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};

use super::index::{Header, Index, Seen};
use super::{on_disk, watched};
use crate::model::mix::Mode;
use crate::model::snapshots::{Diffstat, Entries, Entry, Origin, Snapshots};
use crate::sys::git::Git;
use crate::sys::names;

/// One entry of a tree, as git lists it.
pub(super) struct Stored {
    pub mode: String,
    pub object: String,
}

impl Snapshots {
    /// The paths that differ between two trees.
    pub fn changed(&self, from: &str, to: &str) -> Result<Vec<String>> {
        if from == to {
            return Ok(Vec::new());
        }
        if let Ok(Header { tree: Some(last), step: Some((before, mut paths)), .. }) =
            Header::read(&self.folder)
            && before == from
            && last == to
        {
            paths.retain(|path| !watched::is_watched(path));
            return Ok(paths);
        }
        self.diff_tree(&["-z", "--name-only"], from, to)?.fields()
    }

    /// The paths that only the second tree has.
    pub fn added(&self, from: &str, to: &str) -> Result<Vec<String>> {
        self.diff_tree(&["-z", "--name-only", "--diff-filter=A"], from, to)?.fields()
    }

    /// A patch for a person to read.
    pub fn patch(&self, from: &str, to: &str) -> Result<String> {
        self.diff_tree(&["-p"], from, to)?.text()
    }

    /// The same for these paths alone.
    pub fn patch_of(&self, from: &str, to: &str, paths: &[&str]) -> Result<String> {
        let paths = paths.iter().map(|path| format!(":(literal){path}"));
        self.diff_tree(&["-p"], from, to)?.args(paths).text()
    }

    /// A patch that `git apply` takes: every byte as it is, and binary files too.
    pub fn exact_patch(&self, from: &str, to: &str) -> Result<Vec<u8>> {
        match self.small_patch(from, to) {
            Some(patch) => Ok(patch),
            None => self.diff_tree(&["-p", "--binary"], from, to)?.bytes(),
        }
    }

    /// How much two trees differ in the paths that `counts` accepts.
    pub fn diffstat(
        &self,
        from: &str,
        to: &str,
        counts: impl Fn(&str) -> bool,
    ) -> Result<Diffstat> {
        let mut sum = Diffstat::default();
        for (_, lines) in self.line_counts(from, to)?.iter().filter(|(path, _)| counts(path)) {
            let [added, removed] = lines.unwrap_or_default();
            sum.files += 1;
            sum.added += added;
            sum.removed += removed;
        }
        Ok(sum)
    }

    /// Each path that differs, with the lines added and removed. A binary file has no counts.
    pub fn line_counts(&self, from: &str, to: &str) -> Result<Vec<(String, Option<[u32; 2]>)>> {
        let mut files = Vec::new();
        for row in self.diff_tree(&["-z", "--numstat"], from, to)?.fields()? {
            if let [added, removed, path] = row.splitn(3, '\t').collect::<Vec<_>>()[..] {
                let lines = added.parse().ok().zip(removed.parse().ok());
                files.push((path.to_owned(), lines.map(Into::into)));
            }
        }
        Ok(files)
    }

    pub(super) fn diff_tree(&self, options: &[&str], from: &str, to: &str) -> Result<Git> {
        let git = self.store()?;
        let git = git.args(["-c", "core.quotePath=false", "diff-tree", "-r"]).args(options);
        Ok(git.args([from, to, "--", &format!(":(exclude){}", watched::FOLDER)]))
    }

    /// The watched files that differ between two trees, by the names under which they are stored.
    /// [`Self::compose`] takes these names as it takes paths.
    pub fn changed_watched(&self, from: &str, to: &str) -> Result<Vec<String>> {
        if from == to {
            return Ok(Vec::new());
        }
        let question = ["diff-tree", "-r", "-z", "--name-only", from, to, "--", watched::FOLDER];
        self.store()?.args(question).fields()
    }

    /// The files and folders of loophook's own that lie in the project. No snapshot holds them.
    pub fn left_out(&self) -> Result<Vec<String>> {
        Ok(Header::read(&self.folder)?.skip)
    }

    /// Whether other worktrees lay inside the project at the start. No snapshot holds them.
    pub fn had_worktrees(&self) -> bool {
        Header::read(&self.folder).is_ok_and(|header| header.had_worktrees)
    }

    /// The newest snapshot, however old it is.
    pub fn last_taken(&self) -> Option<String> {
        Header::read(&self.folder).ok()?.tree
    }

    /// The files of the newest snapshot, in no order.
    pub fn files_seen(&self) -> Result<Vec<String>> {
        let mut paths = Index::read(&self.folder)?.paths;
        paths.retain(|path, seen| *seen != Seen::FOLDER && !path.starts_with(watched::FOLDER));
        Ok(paths.keys().map(|path| names::of(path)).collect())
    }

    /// Every file of a tree, the watched ones too. A watched link gives the file that it leads to.
    pub fn entries_with_watched(&self, tree: &str) -> Result<Entries> {
        let (mut own, mut others) = (Vec::new(), Vec::new());
        for (name, Stored { mode, object }) in self.stored(tree)? {
            // The first release recorded a nested repository by its commit alone.
            let Some(mode) = Mode::from_octal(&mode) else { continue };
            let (origin, path) = watched::origin_and_path(&name);
            let list = if origin == Origin::Project { &mut own } else { &mut others };
            list.push((path, Entry { mode, object, origin }));
        }
        // Building the map from a sorted list is much quicker than inserting each file.
        let mut entries = Entries::from_iter(own);
        for (path, entry) in others {
            if entry.origin == Origin::Linked || !entries.contains_key(&path) {
                entries.insert(path, entry);
            }
        }
        Ok(entries)
    }

    /// Every entry of a tree, by the name under which it is stored.
    pub(super) fn stored(&self, tree: &str) -> Result<BTreeMap<String, Stored>> {
        let parse = |row: &String| {
            let (entry, name) = row.split_once('\t')?;
            let (mode, rest) = entry.split_once(' ')?;
            let (_kind, object) = rest.split_once(' ')?;
            Some((name.to_owned(), Stored { mode: mode.into(), object: object.into() }))
        };
        let rows = self.store()?.args(["ls-tree", "-r", "-z", tree]).fields()?;
        rows.iter().map(parse).collect::<Option<_>>().context("`git ls-tree` gave an unknown row")
    }

    /// The bytes of each [`Entry::object`], or `None` for a file that was too large to keep.
    pub fn contents(&self, objects: &[String]) -> Result<Vec<Option<Vec<u8>>>> {
        let mut contents = Vec::new();
        for blob in self.blobs(objects)? {
            let bytes = blob.context("a snapshot has lost a file; arm the loop again")?;
            contents.push(on_disk::is_kept(&bytes).then_some(bytes));
        }
        Ok(contents)
    }

    /// The bytes that each path has in a tree, or `None` where it has no file. A link gives the
    /// file that it leads to. A file that was too large to keep is left out.
    pub fn read(&self, tree: &str, paths: &[String]) -> Result<BTreeMap<String, Option<Vec<u8>>>> {
        let objects: Vec<_> = paths.iter().map(|path| format!("{tree}:{path}")).collect();
        let files = paths.iter().cloned().zip(self.blobs(&objects)?);
        Ok(files.filter(|(_, content)| content.as_deref().is_none_or(on_disk::is_kept)).collect())
    }

    /// The paths that held a compiled program, a library or an object file when last they were read.
    pub fn compiled_files(&self) -> BTreeSet<String> {
        Header::read(&self.folder).map(|header| header.compiled).unwrap_or_default()
    }

    pub(super) fn blobs(&self, objects: &[String]) -> Result<Vec<Option<Vec<u8>>>> {
        self.objects("blob", objects)
    }

    /// The content of each object, or `None` if it is missing or of another kind.
    pub(super) fn objects(&self, kind: &str, objects: &[String]) -> Result<Vec<Option<Vec<u8>>>> {
        if objects.is_empty() {
            return Ok(Vec::new());
        }
        let asked: Vec<_> = objects.iter().map(|object| names::bytes(object)).collect();
        // Git knows `-z` here only since 2.38.
        let needs_nul = objects.iter().any(|object| object.contains(['\r', '\n']));
        let git = self.store()?.args(["cat-file", "--batch", "--follow-symlinks"]);
        let input = asked.join(if needs_nul { &b'\0' } else { &b'\n' });
        let output = git.args(needs_nul.then_some("-z")).input(input).bytes()?;
        let mut rest = &output[..];
        let found = asked.iter().map(|asked| next_object(&mut rest, asked, kind));
        found.collect::<Option<_>>().context("`git cat-file` gave less than it was asked for")
    }
}

/// Takes one answer of `git cat-file --batch` from `rest`: `<asked> missing`, or a line with the
/// kind and the size, and then the content. The inner `None` means that it is not of that kind.
fn next_object(rest: &mut &[u8], asked: &[u8], kind: &str) -> Option<Option<Vec<u8>>> {
    if let Some(after) = rest.strip_prefix(&[asked, b" missing\n"].concat()[..]) {
        *rest = after;
        return Some(None);
    }
    let header = rest.split_off(..=rest.iter().position(|&byte| byte == b'\n')?)?;
    let (id_and_kind, size) = str::from_utf8(header).ok()?.trim_end().rsplit_once(' ')?;
    let (_line_end, content) = rest.split_off(..=size.parse().ok()?)?.split_last()?;
    Some(id_and_kind.ends_with(&format!(" {kind}")).then(|| content.to_vec()))
}
