//! Which of the original's build products a new copy can use as they are.
//!
//! As a rule all sources in a new copy are given new times, so that everything is built again: a
//! program may have the original's path compiled in, and would read or run the original's files.
//! Cargo and CMake's Makefiles record enough to do better. Their sources keep their times, apart
//! from those that are known to have been built with that path.
//!
//! A path can still get in unrecorded, as through `__FILE__`. That does no harm while the copy's
//! other files equal the original's, so a mix that changes any of those has everything built again.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::dependencies::Needs;
use super::moves::Moves;
use crate::syntax::text::listed;
use crate::sys::{files, names};

const C_EXTENSIONS: &str = "c cc cpp cxx h hh hpp hxx inl ipp";

/// Paths start at the top of the project.
#[derive(Default)]
pub struct Prebuilt {
    /// The sources that keep the times they have in the original.
    pub sources: HashSet<PathBuf>,
    /// Files in a build folder that need new times, since what is built from them has the path.
    pub tied: Vec<PathBuf>,
}

impl Prebuilt {
    pub fn find(needs: &Needs, moves: &Moves) -> Self {
        let mut prebuilt = Self { sources: of_cargo(needs, moves), tied: Vec::new() };
        let files = || needs.project.files.keys();
        // Any other build may not know which of its objects need which headers.
        let is_foreign_object = |path: &PathBuf| {
            has_extension(path, "o obj") && !path.iter().any(|part| part == "CMakeFiles")
        };
        if files().any(|path| path.ends_with("CMakeFiles/Makefile.cmake"))
            && !files().any(is_foreign_object)
        {
            let sources = needs.sources.keys().filter(|path| has_extension(path, C_EXTENSIONS));
            prebuilt.sources.extend(sources.cloned());
            let is_tied = |path: &&PathBuf| ties_cmake(&needs.project.from.join(path), moves);
            prebuilt.tied.extend(files().filter(is_tied).cloned());
        }
        prebuilt
    }
}

/// Whether a built program can do without this file, so that it matters only to the build tool.
pub fn is_only_for_building(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    has_extension(path, C_EXTENSIONS)
        || has_extension(path, "rs cmake")
        || listed("CMakeLists.txt Cargo.toml Cargo.lock README.md CHANGELOG.md", &name)
}

/// Beside each thing that it builds, rustc lists the files and variables that went into it. Build
/// scripts are listed elsewhere, so they always run again.
fn of_cargo(needs: &Needs, moves: &Moves) -> HashSet<PathBuf> {
    let (mut free, mut tied) = (HashSet::default(), HashSet::default());
    for list in needs.project.files.keys().filter(|path| has_extension(path, "d")) {
        let target = list.ancestors().find(|folder| folder.ends_with("target"));
        let Some(workspace) = target.and_then(Path::parent) else { continue };
        if !list.with_file_name("").ends_with("deps") {
            continue;
        }
        let text = names::text(&std::fs::read(needs.project.from.join(list)).unwrap_or_default());
        let inputs: Vec<_> = text.lines().filter_map(|line| line.strip_suffix(':')).collect();
        let variables = text.lines().filter(|line| line.starts_with("# env-dep:"));
        let mut all = variables.chain(inputs.iter().copied());
        let has_path = all.any(|line| moves.is_named_in(&names::bytes(line)));
        let files = inputs.iter().map(|input| input.replace("\\ ", " "));
        let files = files.map(|file| files::tidy(&workspace.join(names::path(&file))));
        if has_path {
            tied.extend(files);
        } else {
            free.extend(files);
        }
    }
    free.retain(|path| !tied.contains(path) && needs.sources.contains_key(path));
    free
}

/// Whether this file of a build folder puts the original's path into programs: a generated header,
/// a definition on the compiler's command line, or the path to a shared library.
fn ties_cmake(file: &Path, moves: &Moves) -> bool {
    let may_tie = has_extension(file, C_EXTENSIONS)
        || file.ends_with("flags.make")
        || file.ends_with("link.txt");
    if !may_tie {
        return false;
    }
    let text = names::text(&std::fs::read(file).unwrap_or_default());
    let mut lines = text.lines().filter(|line| !line.contains("_INCLUDES = "));
    lines.any(|line| moves.is_named_in(&names::bytes(line)))
}

fn has_extension(path: &Path, extensions: &str) -> bool {
    path.extension().is_some_and(|own| listed(extensions, &own.to_string_lossy()))
}
