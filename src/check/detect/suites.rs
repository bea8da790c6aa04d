//! Projects with more than one suite: in several languages, or in subfolders.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;
use ignore::WalkBuilder;
use serde_json::Value;

use super::{Detected, Ecosystem, FINDERS, LAST_RESORTS, Project};
use crate::model::definition::Detect;
use crate::syntax::text::{listed, shell_word};
use crate::syntax::yaml;

/// Folders that hold other people's code, samples, or the tests of the project above them.
const NO_PROJECTS: &str = "node_modules vendor third_party third-party external extern deps target \
    build _build dist venv examples example samples demo demos templates template docs tests test \
    __tests__ spec testdata fixtures __fixtures__ fuzz benches benchmarks";

/// Enough for `packages/group/name`.
const DEEPEST: usize = 3;

/// A command, and what it stands for in a contract.
#[derive(Debug)]
pub struct Suite {
    /// Its folder, or at the root its ecosystem.
    pub name: String,
    /// To be run at the root.
    pub command: String,
    /// The file that gave it away, such as `web/package.json`.
    pub from: String,
}

/// A command in one folder, which may run what lies below that folder too.
struct Found {
    folder: PathBuf,
    ecosystem: Ecosystem,
    detected: Detected,
    /// No other command runs it.
    is_needed: bool,
}

/// Every command that it takes to cover the project, those of the root first.
pub fn suites(kind: Detect, root: &Path) -> Vec<Suite> {
    let mut all: Vec<Found> = Vec::new();
    for folder in folders(root) {
        let project = Project { root: &folder, top: root };
        let mut here = commands(kind, &project);
        let is_run_from_above =
            |it: &Found| all.iter().any(|above| above.covers(&project, it.ecosystem));
        // A task runner is the project's own word on what to run in its folder.
        let has_runner = here.first().is_some_and(|it| it.ecosystem == Ecosystem::Tasks);
        let is_member = here.iter().any(is_run_from_above);
        for found in &mut here {
            found.is_needed = match has_runner {
                true => found.ecosystem == Ecosystem::Tasks && !is_member,
                false => !is_run_from_above(found),
            };
        }
        all.extend(here);
    }
    all.retain(|found| found.is_needed);
    // A package with no tests could never pass. Alone it stays, since writing some may be the work.
    if kind == Detect::Test && all.len() > 1 {
        let (tested, untested): (Vec<_>, Vec<_>) = all.into_iter().partition(Found::has_tests);
        all = if tested.is_empty() { untested.into_iter().take(1).collect() } else { tested };
    }
    let shares_folder = |it: &Found| all.iter().filter(|that| that.folder == it.folder).count() > 1;
    all.iter().map(|found| found.suite(root, shares_folder(found))).collect()
}

/// The root and the folders that may hold a project of the user's, parents first.
pub fn folders(root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let mut walk = WalkBuilder::new(root);
    walk.max_depth(Some(DEEPEST)).sort_by_file_name(Ord::cmp).filter_entry(|entry| {
        entry.file_type().is_some_and(|kind| kind.is_dir())
            && entry.file_name().to_str().is_some_and(|name| !listed(NO_PROJECTS, name))
            && !entry.path().join(".git").is_file()
            && !entry.path().join("pyvenv.cfg").exists()
    });
    walk.build().flatten().map(ignore::DirEntry::into_path)
}

/// The best command of each ecosystem in one folder.
fn commands(kind: Detect, project: &Project) -> Vec<Found> {
    let find = |&(ecosystem, find): &(Ecosystem, super::Finder)| {
        let detected = find(project, kind)?;
        Some(Found { folder: project.root.to_owned(), ecosystem, detected, is_needed: true })
    };
    let mut all: Vec<Found> = Vec::new();
    for found in FINDERS.iter().filter_map(find) {
        if all.iter().all(|better| better.ecosystem != found.ecosystem) {
            all.push(found);
        }
    }
    if all.is_empty() {
        all.extend(LAST_RESORTS.iter().find_map(find));
    }
    all
}

impl Found {
    /// Whether this command also runs what `inner` has in that ecosystem.
    fn covers(&self, inner: &Project, ecosystem: Ecosystem) -> bool {
        let Ok(path) = inner.root.strip_prefix(&self.folder) else { return false };
        let outer = Project { root: &self.folder, top: inner.top };
        let names = |file: &str, path: &Path| {
            let is_part = |c: char| c.is_alphanumeric() || "_-./".contains(c);
            let text = outer.text(file);
            let mut words = text.split(|c| !is_part(c)).map(|word| word.trim_start_matches("./"));
            words.any(|word| Path::new(word).starts_with(path))
        };
        let lacks = |files: &[&str]| inner.first_of(files).is_none();
        match self.ecosystem {
            Ecosystem::Tasks => {
                path.iter().next().is_some_and(|top| names(&self.detected.from, top.as_ref()))
            }
            own if own != ecosystem => false,
            Ecosystem::Javascript => is_listed(path, &javascript_members(&outer)),
            Ecosystem::Rust => {
                let manifest: Value = toml::from_str(&outer.text("Cargo.toml")).unwrap_or_default();
                let mut excluded = strings(&manifest["workspace"]["exclude"]);
                manifest["workspace"].is_object()
                    && !excluded.any(|folder| path.starts_with(folder))
                    && !inner.text("Cargo.toml").contains("[workspace]")
            }
            Ecosystem::Go => names("go.work", path),
            Ecosystem::Python => {
                lacks(&["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "manage.py"])
            }
            Ecosystem::Jvm if inner.has("pom.xml") => {
                names("pom.xml", path) || inner.text("pom.xml").contains("<parent>")
            }
            Ecosystem::Jvm => lacks(&["settings.gradle", "settings.gradle.kts"]),
            Ecosystem::Elixir => outer.text("mix.exs").contains("apps_path"),
            Ecosystem::Ruby => lacks(&["Gemfile"]),
            Ecosystem::Php => lacks(&["composer.json"]),
            Ecosystem::Dotnet => self.detected.from.contains(".sln"),
            Ecosystem::Cmake => true,
            Ecosystem::Swift => false,
        }
    }

    /// Whether the project declared the command, or has a source file that looks like a test.
    fn has_tests(&self) -> bool {
        let Some(extensions) = self.detected.tests_in else { return true };
        let files = WalkBuilder::new(&self.folder).build().flatten();
        files.map(ignore::DirEntry::into_path).any(|file| {
            let extension = file.extension().and_then(|it| it.to_str()).unwrap_or_default();
            let path = file.strip_prefix(&self.folder).unwrap_or(&file);
            let path = path.to_string_lossy().to_lowercase();
            let says = |marks: &[&str]| {
                fs_err::read_to_string(&file)
                    .is_ok_and(|text| marks.iter().any(|it| text.contains(it)))
            };
            match extension {
                _ if !listed(extensions, extension) => false,
                "rs" => says(&["test]", "test(", "/// ```"]),
                "go" => path.ends_with("_test.go"),
                "py" => path.contains("test") && says(&["def test"]),
                _ => path.contains("test") || path.contains("spec"),
            }
        })
    }

    fn suite(&self, root: &Path, shares_folder: bool) -> Suite {
        let Detected { command, from, .. } = &self.detected;
        let parts = self.folder.strip_prefix(root).into_iter().flatten();
        let folder = parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
        if folder.is_empty() {
            let name = self.ecosystem.to_string();
            return Suite { name, command: command.clone(), from: from.clone() };
        }
        let guard = if folder.starts_with('-') { "./" } else { "" };
        Suite {
            name: format!("{folder}/{}", if shares_folder { self.ecosystem.as_str() } else { "" }),
            command: format!("cd {} && {command}", shell_word(&format!("{guard}{folder}"))),
            from: format!("{folder}/{from}"),
        }
    }
}

fn strings(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// The globs of a workspace's members, wherever its package manager keeps them.
fn javascript_members(project: &Project) -> Vec<String> {
    let [package, lerna, deno] =
        ["package.json", "lerna.json", "deno.json"].map(|it| project.json(it));
    let pnpm: Value = yaml::parse(&project.text("pnpm-workspace.yaml")).unwrap_or_default();
    let lists = [
        &package["workspaces"],
        &package["workspaces"]["packages"],
        &pnpm["packages"],
        &lerna["packages"],
        &deno["workspace"],
    ];
    lists.into_iter().flat_map(strings).map(str::to_owned).collect()
}

/// The last glob that matches decides, and one that starts with `!` excludes.
fn is_listed(path: &Path, globs: &[String]) -> bool {
    let matches = |glob: &&String| {
        let glob = glob.trim_start_matches('!').trim_start_matches("./").trim_end_matches('/');
        let glob = GlobBuilder::new(glob).literal_separator(true).build();
        glob.is_ok_and(|glob| glob.compile_matcher().is_match(path))
    };
    globs.iter().rfind(matches).is_some_and(|glob| !glob.starts_with('!'))
}
