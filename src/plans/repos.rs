//! Registering repositories, finding them again, and listing their documents.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::state::{self, Plan, TaskName, Trust};
use crate::syntax::text;
use crate::sys::files::Lock;
use crate::sys::git::{Git, Repository};

/// The files that are meant to be plans, in the order that they are read.
pub const PLAN_FILES: [&str; 2] = ["docs/loop-plan.md", "docs/推进计划.md"];

/// The names that other tools give their plans, in lower case. So is any file in a `plans` folder.
const PLAN_NAMES: [&str; 5] =
    [STORIES_FILE, "tasks.md", "fix_plan.md", "@fix_plan.md", "implementation_plan.md"];

const STORIES_FILE: &str = "prd.json";

/// Hidden folders in which such tools keep their plans.
const PLAN_FOLDERS: [&str; 2] = [".ralph", ".kiro"];

/// Folders whose plans are not there to be carried out.
const SHELVES: &str = "archive archived archives completed done old backlog template templates \
                       example examples samples commands skills prompts test tests";

/// A repository's own decisions guide.
pub const GUIDE_FILE: &str = "docs/loop-decisions.md";

/// How many folders below the root `discover` looks.
const MAX_DEPTH: usize = 4;

/// Folders that hold other people's work, or examples.
const FOREIGN: [&str; 6] =
    ["node_modules", "vendor", "third_party", "target", "fixtures", "testdata"];

#[derive(Debug, Serialize)]
pub struct Document {
    /// Relative to the repository.
    pub path: String,
    pub bytes: u64,
}

/// Registers the repositories at or under a folder, and returns them, known ones included.
pub fn discover(folder: &Path) -> Result<Vec<Plan>> {
    fs_err::read_dir(folder)?;
    let mut roots = Vec::new();
    look_under(folder, 0, &mut roots);
    if roots.is_empty() {
        bail!("no git repository within {MAX_DEPTH} folders of {}", folder.display());
    }
    register(&roots, Trust::of_found)
}

fn look_under(folder: &Path, depth: usize, roots: &mut Vec<PathBuf>) {
    let git = folder.join(".git");
    // Below the root, a `.git` file is a submodule or another view of some repository.
    if git.is_dir() || (depth == 0 && git.exists()) {
        roots.extend(Repository::find(folder).map(|repository| repository.top));
    }
    if depth == MAX_DEPTH || (depth > 0 && git.exists()) {
        return;
    }
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut children: Vec<_> = entries
        .filter(|entry| !is_foreign(&entry.file_name().to_string_lossy()))
        .map(|entry| entry.path())
        .filter(|path| path.is_dir() && (!path.is_symlink() || path.join(".git").is_dir()))
        .collect();
    children.sort();
    children.iter().for_each(|child| look_under(child, depth + 1, roots));
}

fn is_foreign(name: &str) -> bool {
    name.starts_with('.') || FOREIGN.contains(&name)
}

/// Registers repositories by their top folders. Each is named after its folder.
pub fn register(roots: &[PathBuf], trust: fn(&Path) -> Trust) -> Result<Vec<Plan>> {
    let _lock = Lock::acquire(&state::home()?.join("register.lock"))?;
    let mut known = Plan::all()?;
    for root in roots {
        if known.iter().any(|plan| plan.root == *root) {
            continue;
        }
        let base = root.file_name().map_or("repo".into(), |name| name.to_string_lossy());
        let mut name = base.to_string();
        for number in 2.. {
            if known.iter().all(|plan| !plan.name.eq_ignore_ascii_case(&name)) {
                break;
            }
            name = format!("{base}-{number}");
        }
        let plan = Plan { name, root: root.clone(), trust: trust(root), ..Plan::default() };
        plan.store()?;
        known.push(plan);
    }
    known.retain(|plan| roots.contains(&plan.root));
    Ok(known)
}

/// The registered repository with this name, or that holds this path.
pub fn find(name_or_path: &str) -> Result<Plan> {
    let plans = Plan::all()?;
    let at_path = || {
        let path = std::path::absolute(name_or_path).ok()?;
        let top = Repository::find(&path).map_or(path, |repository| repository.top);
        plans.iter().find(|plan| plan.root == top)
    };
    let found = plans.iter().find(|plan| plan.name == name_or_path).or_else(at_path);
    found.cloned().with_context(|| {
        let names: Vec<_> = plans.iter().map(|plan| &plan.name).collect();
        match names[..] {
            [] => "no repository is registered; run `loophook plan discover --root DIR`".to_owned(),
            _ => format!(
                "`{name_or_path}` is not registered; these are: {}",
                text::some_of(&names, 10)
            ),
        }
    })
}

/// The task written `repo:id`, or `id` where that is clear or `repo` is given.
pub fn find_task(written: &str, repo: Option<&str>) -> Result<TaskName> {
    let plans = repo.map_or_else(Plan::all, |repo| Ok(vec![find(repo)?]))?;
    let mut matches = matching(&plans, written);
    if matches.len() > 1
        && let Ok(here) = find(".")
        && matches.iter().any(|name| name.repo == here.name)
    {
        matches.retain(|name| name.repo == here.name);
    }
    match &matches[..] {
        [] => bail!("there is no task `{written}`; `loophook plan list` shows them"),
        [only] => Ok(only.clone()),
        [first, ..] => bail!("several repositories have a task `{written}`; write it as `{first}`"),
    }
}

/// The tasks that `id`, `repo:id`, `repo/id` or `repo#id` may mean.
pub fn matching(plans: &[Plan], written: &str) -> Vec<TaskName> {
    let within = |plan: &Plan| {
        let after_repo = written.split_at_checked(plan.name.len()).and_then(|(repo, rest)| {
            let id = rest.strip_prefix([':', '：', '/', '#'])?;
            if repo.eq_ignore_ascii_case(&plan.name) { plan.task(id.trim()) } else { None }
        });
        after_repo.or_else(|| plan.task(written)).map(|task| plan.name_of(task))
    };
    plans.iter().filter_map(within).collect()
}

/// Whether the boxes or stories of a document are meant as work. Those of a README or of a release
/// checklist are not.
pub fn is_plan(path: &str) -> bool {
    let path = path.to_lowercase();
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", &path));
    let topic = name.strip_suffix("tasks.md").and_then(|start| start.strip_suffix(['-', '_', '.']));
    let is_named = PLAN_NAMES.contains(&name)
        || topic.is_some_and(|topic| !is_shelved(topic))
        || path == "plan.md"
        || (folder.rsplit('/').next() == Some("plans") && name != "readme.md");
    PLAN_FILES.contains(&&*path) || (is_named && !is_shelved(&path))
}

pub fn is_shelved(path: &str) -> bool {
    path.split('/').any(|part| text::listed(SHELVES, &part.to_lowercase()))
}

/// A repository's documents that git does not ignore, with its plan files first.
pub fn documents(root: &Path) -> Result<Vec<Document>> {
    if !root.is_dir() {
        bail!("{} is gone; forget it with `loophook plan remove`", root.display());
    }
    let patterns = ["md", "markdown", "rst", "adoc"].map(|ending| format!(":(icase)*.{ending}"));
    let listing = ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"];
    let mut others =
        Git::at(root).args(listing).args(patterns).args([":(icase,glob)**/prd.json"]).fields()?;
    // The scripts that use this file tell git to ignore it.
    if !others.iter().any(|path| path.eq_ignore_ascii_case(STORIES_FILE)) {
        others.push(STORIES_FILE.into());
    }
    let is_plan = |path: &str| PLAN_FILES.iter().any(|plan| plan.eq_ignore_ascii_case(path));
    // Where file names ignore case, `Docs/Loop-Plan.md` is the plan file under another name.
    others.retain(|path| !(is_plan(path) && root.join(path.to_lowercase()).exists()));
    others.retain(|path| {
        !path.split('/').any(|part| is_foreign(part) && !PLAN_FOLDERS.contains(&part))
            && !root.join(path).is_symlink()
    });
    others.sort();
    others.dedup();
    let describe = |path: String| {
        let bytes = std::fs::metadata(root.join(&path)).ok()?.len();
        Some(Document { path, bytes })
    };
    Ok(PLAN_FILES.map(String::from).into_iter().chain(others).filter_map(describe).collect())
}

/// The unfinished tasks of other repositories that could never start without this one's plan.
pub fn dependants(repo: &str) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for plan in Plan::all()?.iter().filter(|plan| plan.name != repo) {
        let open = plan.tasks.iter().filter(|task| !task.is_done());
        let waiting = open.filter(|task| task.depends_on.iter().any(|name| name.repo == repo));
        names.extend(waiting.map(|task| plan.name_of(task).to_string()));
    }
    Ok(names)
}
