//! Making a tree out of other trees, without touching the work tree.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::Snapshots;
use super::take::{self, command};

const SUBMODULE: &str = "160000";

/// One entry of a tree, with its bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blob {
    /// As git writes it, such as `100644`.
    pub mode: String,
    /// The bytes of a file, the target of a link, or the commit of a submodule.
    pub content: Vec<u8>,
}

impl Blob {
    /// False for the placeholder that stands for a file too large to keep.
    pub fn is_kept(&self) -> bool {
        take::is_kept(&self.content)
    }
}

/// By path from the top, what a tree holds there. `None` means that it holds no file.
pub type Blobs = BTreeMap<String, Option<Blob>>;

/// Where git keeps one entry of a tree.
struct Stored {
    mode: String,
    object: String,
}

impl Snapshots {
    /// The tree `base`, with these paths as the tree `from` has them. A path that `from` lacks is
    /// deleted. Paths start at the top.
    pub fn compose(&self, base: &str, from: &str, paths: &[String]) -> Result<String> {
        self.with_blobs(base, &self.blobs_of(from, paths)?)
    }

    /// What a tree holds at these paths. Links are not followed.
    pub fn blobs_of(&self, tree: &str, paths: &[String]) -> Result<Blobs> {
        let mut blobs: Blobs = paths.iter().map(|path| (path.clone(), None)).collect();
        if blobs.is_empty() {
            return Ok(blobs);
        }
        let mut stored = self.stored(tree)?;
        stored.retain(|path, _| blobs.contains_key(path));
        let objects: Vec<_> = stored.values().map(|entry| entry.object.clone()).collect();
        for ((path, Stored { mode, object }), content) in
            stored.into_iter().zip(self.blobs(&objects)?)
        {
            let content = if mode == SUBMODULE { Some(object.into_bytes()) } else { content };
            let content = content.with_context(|| format!("the snapshot has lost {path}"))?;
            blobs.insert(path, Some(Blob { mode, content }));
        }
        Ok(blobs)
    }

    /// The tree `base` with these entries, which may come from the snapshots of another run.
    pub fn with_blobs(&self, base: &str, blobs: &Blobs) -> Result<String> {
        if blobs.is_empty() {
            return Ok(base.to_owned());
        }
        // The time makes the name of the pack new, whatever a killed process has left.
        let now = SystemTime::UNIX_EPOCH.elapsed()?.as_nanos().to_string();
        let mut stream = Vec::new();
        write!(stream, "commit refs/composed\nmark :1\ncommitter <> 0 +0000\n")?;
        write!(stream, "data {}\n{now}\nM 040000 {base} \"\"\n", now.len())?;
        // Git would delete a whole folder that has the name of a missing file.
        let in_base = self.stored(base)?;
        for (path, blob) in blobs {
            if blob.is_none() && in_base.contains_key(path) {
                command(&mut stream, "D", path);
            }
        }
        for (path, blob) in blobs {
            let Some(Blob { mode, content }) = blob else { continue };
            if mode == SUBMODULE {
                command(&mut stream, &format!("M {mode} {}", str::from_utf8(content)?), path);
            } else {
                command(&mut stream, &format!("M {mode} inline"), path);
                writeln!(stream, "data {}", content.len())?;
                stream.extend_from_slice(content);
                stream.push(b'\n');
            }
        }
        // Resetting the branch leaves no ref to write.
        stream.extend_from_slice(b"\nls :1 \"\"\nreset refs/composed\ndone\n");
        let git = self.store()?.args(["fast-import", "--quiet", "--done", "--depth=0"]);
        let answer = git.input(stream).text()?;
        Ok(answer.split_whitespace().nth(2).context("`git fast-import` named no tree")?.to_owned())
    }

    fn stored(&self, tree: &str) -> Result<BTreeMap<String, Stored>> {
        let parse = |row: &String| {
            let (entry, path) = row.split_once('\t')?;
            let (mode, rest) = entry.split_once(' ')?;
            let (_kind, object) = rest.split_once(' ')?;
            Some((path.to_owned(), Stored { mode: mode.into(), object: object.into() }))
        };
        let rows = self.store()?.args(["ls-tree", "-r", "-z", tree]).fields()?;
        rows.iter().map(parse).collect::<Option<_>>().context("`git ls-tree` gave an unknown row")
    }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use crate::tree::testing::Project;

    #[test]
    fn a_composed_tree_is_the_one_that_the_same_edits_on_disk_would_give() {
        let project = Project::new("mkdir dir; echo 1 | tee edited gone run kept dir/in > to-dir");
        let snapshots = project.snapshots();
        let base = snapshots.take().unwrap();
        project.sh("echo 2 > edited; rm -r gone dir to-dir; chmod +x run; ln -s kept 'a \"link'
             mkdir to-dir; echo 3 | tee dir > to-dir/in");
        let expected = snapshots.take().unwrap();
        project.sh("echo 2 | tee kept > other");
        let from = snapshots.take().unwrap();

        let paths = snapshots.changed(&base, &expected).unwrap();
        assert_eq!(snapshots.compose(&base, &from, &paths).unwrap(), expected);
        assert_eq!(snapshots.compose(&expected, &base, &paths).unwrap(), base);
        // The other tree has no file of this name, which says nothing about the folder.
        assert_eq!(snapshots.compose(&base, &base, &["dir".into()]).unwrap(), base);
    }
}
