//! The targets that a call of cargo would test, and which of them hold the chosen files.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value;

use super::arguments::{Arguments, Flag, Runner};
use crate::runners::reader::scan::Scan;
use crate::runners::steering::orders::{ChosenFile, Orders};
use crate::runners::steering::wrapper::Call;
use crate::syntax::text::listed;
use crate::sys::{files, names};

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Member>,
    workspace_default_members: Vec<String>,
}

#[derive(Deserialize)]
struct Member {
    id: String,
    name: String,
    manifest_path: PathBuf,
    targets: Vec<Declared>,
}

#[derive(Deserialize)]
struct Declared {
    name: String,
    kind: Vec<String>,
    src_path: PathBuf,
    test: bool,
    doctest: bool,
}

pub struct Target {
    pub package: String,
    /// `lib`, `doc`, `bin`, `test`, `example` or `bench`.
    pub kind: &'static str,
    pub name: String,
    /// The user's command would test it.
    pub is_selected: bool,
    /// It has `harness = false`, so it may refuse the arguments of the usual harness.
    pub has_own_harness: bool,
    root_file: PathBuf,
    package_folder: PathBuf,
}

/// A target to run.
pub struct Choice<'a> {
    pub target: &'a Target,
    /// The name of each chosen test holds one of these. `None` runs all.
    pub filters: Option<Vec<String>>,
}

/// The targets of the packages that the call names. `None` if we cannot tell which those are.
pub fn list(call: &Call, arguments: &Arguments) -> Option<Vec<Target>> {
    let mut command = arguments.cargo(call);
    command.args(["metadata", "--no-deps", "--format-version=1"]);
    let manifest = arguments.others.iter().filter(|flag| flag.name == "--manifest-path");
    let output = command.args(manifest.flat_map(Flag::words)).output().ok()?;
    let metadata: Metadata = serde_json::from_slice(&output.stdout).ok()?;

    let mut targets = Vec::new();
    for member in named_members(&metadata, &arguments.packages)? {
        let manifest: Value =
            toml::from_str(&std::fs::read_to_string(&member.manifest_path).ok()?).ok()?;
        for declared in &member.targets {
            for kind in kinds(declared) {
                targets.push(Target {
                    package: member.name.clone(),
                    kind,
                    name: declared.name.clone(),
                    is_selected: is_selected(declared, kind, arguments),
                    has_own_harness: has_own_harness(&manifest, kind, &declared.name),
                    root_file: files::real(&declared.src_path),
                    package_folder: files::real(member.manifest_path.parent()?),
                });
            }
        }
    }
    // A name may be a pattern, or a mistake that cargo should point out.
    let exists = |name: &String| targets.iter().any(|target| target.name == *name);
    arguments.targets.iter().flat_map(|flag| &flag.value).all(exists).then_some(targets)
}

fn named_members<'a>(metadata: &'a Metadata, flags: &[Flag]) -> Option<Vec<&'a Member>> {
    let is_member = |name: &String| metadata.packages.iter().any(|member| member.name == *name);
    if !flags.iter().flat_map(|flag| &flag.value).all(is_member) {
        return None;
    }
    let is_whole = flags.iter().any(|flag| flag.value.is_none());
    let is_named = |member: &&Member| match flags
        .iter()
        .find(|flag| flag.value.as_ref() == Some(&member.name))
    {
        Some(flag) => flag.name != "--exclude",
        None if flags.is_empty() => metadata.workspace_default_members.contains(&member.id),
        None => is_whole,
    };
    Some(metadata.packages.iter().filter(is_named).collect())
}

/// A library is tested twice: by its unit tests, and by the examples in its documentation.
fn kinds(declared: &Declared) -> Vec<&'static str> {
    let is = |kind: &str| declared.kind.iter().any(|own| own == kind);
    match ["bin", "test", "example", "bench"].into_iter().find(|kind| is(kind)) {
        Some(kind) => vec![kind],
        None if is("custom-build") => Vec::new(),
        None => vec!["lib", "doc"],
    }
}

fn is_selected(declared: &Declared, kind: &str, arguments: &Arguments) -> bool {
    if arguments.targets.is_empty() {
        let runs_examples = arguments.runner == Runner::CargoTest && !arguments.names_a_test();
        return if kind == "doc" { declared.doctest && runs_examples } else { declared.test };
    }
    arguments.targets.iter().any(|flag| match (flag.name.trim_start_matches('-'), &flag.value) {
        (wanted, Some(name)) => wanted == kind && *name == declared.name,
        ("all-targets", _) => kind != "doc",
        ("tests", _) => kind != "doc" && declared.test,
        ("benches", _) => listed("lib bin bench", kind),
        (wanted, None) => wanted.trim_end_matches('s') == kind,
    })
}

fn has_own_harness(manifest: &Value, kind: &str, name: &str) -> bool {
    let mut sections = manifest[kind].as_array().into_iter().flatten();
    let section = sections.find(|section| section["name"] == name).unwrap_or(&manifest[kind]);
    section["harness"] == false
}

pub fn choose<'a>(targets: &'a [Target], orders: &Orders) -> Vec<Choice<'a>> {
    let mut choices = Vec::new();
    for target in targets.iter().filter(|target| target.is_selected) {
        let Some(only) = &orders.only else {
            choices.push(Choice { target, filters: None });
            continue;
        };
        let held = only.iter().filter(|file| target.may_hold(&file.path, targets));
        let filters: Vec<_> = held.map(|file| target.filters_for(file)).collect();
        if !filters.is_empty() {
            let filters = filters.into_iter().collect::<Option<Vec<_>>>();
            choices.push(Choice { target, filters: filters.map(|lists| lists.concat()) });
        }
    }
    choices
}

impl Target {
    /// The flag that selects it, and its namesakes in the other packages.
    pub fn flag(&self) -> Flag {
        let name = (!listed("lib doc", self.kind)).then_some(self.name.as_str());
        Flag::new(&format!("--{}", self.kind), name)
    }

    fn folder(&self) -> &Path {
        self.root_file.parent().unwrap_or(&self.package_folder)
    }

    /// A module is taken to belong to the targets whose root files lie nearest above it.
    fn may_hold(&self, file: &Path, all: &[Target]) -> bool {
        if file.extension().is_none_or(|extension| extension != "rs") {
            // A README is tested through `#[doc = include_str!(…)]`.
            let is_page = file.extension().is_some_and(|extension| extension == "md");
            return self.kind == "doc" && is_page;
        }
        let text = std::fs::read_to_string(file).unwrap_or_default();
        let may_have_examples = text.contains_any(&["```", "~~~", "doc =", "///     ", "//!     "]);
        if !file.exists() || self.kind == "doc" && !may_have_examples {
            return false;
        }
        if all.iter().any(|target| target.root_file == file) {
            return self.root_file == file;
        }
        let above = all.iter().map(Self::folder).filter(|folder| file.starts_with(folder));
        match above.max_by_key(|folder| folder.as_os_str().len()) {
            Some(nearest) => nearest == self.folder(),
            None => file.starts_with(&self.package_folder),
        }
    }

    fn filters_for(&self, file: &ChosenFile) -> Option<Vec<String>> {
        let inside = file.path.strip_prefix(self.folder()).ok()?;
        let text = std::fs::read_to_string(&file.path).ok()?;
        if self.kind == "doc" {
            // An example is named by its file, unless it was included from another.
            let path = names::of(inside);
            return (path.ends_with(".rs") && !text.contains("include_str!")).then(|| vec![path]);
        }
        let functions = file.tests.iter().map(|test| test.after_last(" ").after_last("::"));
        let mut filters: Vec<_> = functions.map(str::to_owned).collect();
        if file.path != self.root_file {
            // The module's path also finds the tests that a macro writes.
            let module = names::of(&inside.with_extension(""));
            filters.push(module.trim_end_matches("/mod").replace('/', "::") + "::");
        } else if self.kind == "test" || filters.is_empty() || text.contains("macro_rules!") {
            return None;
        }
        Some(filters)
    }
}
