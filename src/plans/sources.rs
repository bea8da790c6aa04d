//! Which of a repository's documents hold its tasks, and the tasks as they are written there.

use std::collections::{HashMap, HashSet};

use anyhow::{Result, anyhow, bail};

use super::repos::{self, PLAN_FILES};
use super::state::{self, Plan, Task, TaskName};
use crate::syntax::mistake::Mistake;
use crate::syntax::text::count;
use crate::sys::files::TextFile;
use crate::tasks::plan::{self, PlanRow, Status, WrittenPlan};

const MAX_TASKS: usize = 2000;

/// Words in the name of a document whose boxes someone may take for a plan.
const WORK_WORDS: [&str; 6] = ["todo", "plan", "task", "roadmap", "backlog", "prd"];

struct SourceDocument {
    file: String,
    rows: Vec<PlanRow>,
    /// The line to name if the repository has no tasks.
    first_doubt: usize,
}

/// The tasks of a repository. Their dependencies have no repository yet. `held` learns of ids that
/// are used twice.
pub fn tasks(plan: &Plan, warnings: &mut Vec<String>, held: &mut Vec<String>) -> Result<Vec<Task>> {
    let mut sources = sources(plan, warnings)?;
    qualify_shared_ids(plan, &mut sources);
    let mut tasks = Vec::<Task>::new();
    let mut seen = HashMap::new();
    for SourceDocument { file, rows, .. } in &sources {
        for row in rows {
            let mut task = written_task(row.clone(), file);
            let here = plan.place_of(&task);
            task.fault = row.fault.as_ref().map(|fault| format!("{here}: {fault}"));
            warnings.extend(task.fault.clone());
            let at = *seen.entry(row.id.to_ascii_lowercase()).or_insert(tasks.len());
            // Nothing tells which of the two the state and the dependants mean, so neither runs.
            if let Some(first) = tasks.get_mut(at) {
                let id = &row.id;
                let place = format!("{}:{}", first.file, first.line);
                first.fault =
                    Some(format!("{here}: duplicate id `{id}`, first used at {place}; rename one"));
                held.extend(first.fault.clone());
            } else if tasks.len() == MAX_TASKS {
                bail!("{here}: more than {MAX_TASKS} tasks; move finished phases away");
            } else {
                tasks.push(task);
            }
        }
    }
    // A plan file that is gone, as after a switch of branches, must not take its tasks along.
    let lost = plan.source_files().into_iter().next().filter(|path| !path.exists());
    match (sources.first(), lost) {
        (None, Some(path)) => {
            bail!("{} is gone; bring it back, or use `loophook plan remove`", path.display())
        }
        (Some(SourceDocument { file, first_doubt, .. }), _) if tasks.is_empty() => bail!(
            "{}:{first_doubt}: no tasks; write `- [ ]` boxes, or a table with the columns ID, Task \
             and Acceptance",
            plan.root.join(file).display()
        ),
        _ => Ok(tasks),
    }
}

/// The documents that hold tasks, or that must.
fn sources(plan: &Plan, warnings: &mut Vec<String>) -> Result<Vec<SourceDocument>> {
    let documents = repos::documents(&plan.root)?;
    // A plan that was written for us is often made from the others, and their work is then in it.
    let has_own = documents.iter().any(|document| PLAN_FILES.contains(&&*document.path));
    let mut sources = Vec::new();
    for file in documents.into_iter().map(|document| document.path) {
        if [".rst", ".adoc"].iter().any(|ending| file.ends_with(ending)) {
            continue;
        }
        let path = plan.root.join(&file);
        let located = |mistake: &Mistake| format!("{}:{}: {mistake}", path.display(), mistake.line);
        let is_known =
            PLAN_FILES.contains(&&*file) || plan.tasks.iter().any(|task| task.file == file);
        let written = TextFile::read(&path).and_then(|content| {
            plan::read(&path, &plan.completed(&file, content).text)
                .map_err(|mistake| anyhow!(located(&mistake)))
        });
        let WrittenPlan { mut rows, warnings: doubts, list_warnings } = match written {
            Ok(written) => written,
            Err(error) if is_known => return Err(error),
            Err(error) => {
                warnings.push(format!("skipped {error:#}"));
                continue;
            }
        };
        if repos::is_plan(&file) && (is_known || !has_own) {
            // A document that is all prose would get a warning for each paragraph, so only one is kept.
            let most = if rows.is_empty() { 1 } else { usize::MAX };
            warnings.extend(list_warnings.iter().take(most).map(located));
        } else {
            let listed: Vec<_> = rows.extract_if(.., |row| row.is_listed()).collect();
            let is_about_work = WORK_WORDS.iter().any(|word| file.to_lowercase().contains(word));
            if !rows.is_empty() || (is_about_work && !repos::is_shelved(&file)) {
                warnings.extend(passed_over(&listed).as_ref().map(located));
            }
        }
        if is_known || !rows.is_empty() {
            warnings.extend(doubts.iter().map(located));
            let first_doubt = doubts.first().map_or(1, |doubt| doubt.line);
            sources.push(SourceDocument { file, rows, first_doubt });
        }
    }
    Ok(sources)
}

fn passed_over(listed: &[PlanRow]) -> Option<Mistake> {
    let open: Vec<_> = listed.iter().filter(|row| row.status != Some(Status::Done)).collect();
    let line = open.first()?.line;
    let tasks = count(open.len(), "open task");
    let message = format!(
        "the plan leaves out {tasks} here; to have such work done, list it in {}",
        PLAN_FILES[0]
    );
    Some(Mistake { line, message })
}

/// Each `tasks.md` starts at `T001`. The first to be read keeps its ids, and the others get their
/// path before theirs. A task that the state knows keeps the id that it has there.
fn qualify_shared_ids(plan: &Plan, sources: &mut [SourceDocument]) {
    let key = |row: &PlanRow| row.id.to_ascii_lowercase();
    let tabled = sources.iter().flat_map(|source| &source.rows).filter(|row| !row.is_listed());
    let mut taken: HashSet<_> = tabled.map(key).collect();
    for SourceDocument { file, rows, .. } in sources {
        let is_taken = |row: &PlanRow| {
            // If the file was only renamed, the task in the state is this one, and its id is not taken.
            let is_other = |old: &Task| {
                old.file != *file && (old.text != row.task || plan.root.join(&old.file).exists())
            };
            taken.contains(&key(row)) || plan.task(&row.id).is_some_and(is_other)
        };
        let listed = || rows.iter().filter(|row| row.is_listed());
        let is_shared = listed().any(is_taken);
        let renamed = listed().map(|row| (row.id.clone(), state::qualified(file, &row.id)));
        let renamed: HashMap<_, _> = renamed
            .filter(|(id, long)| match plan.task(id) {
                Some(old) if old.file == *file => false,
                _ => is_shared || plan.task(long).is_some(),
            })
            .collect();
        for row in rows.iter_mut() {
            for id in row.depends_on.iter_mut().chain([&mut row.id]) {
                *id = renamed.get(id).unwrap_or(id).clone();
            }
        }
        taken.extend(rows.iter().map(key));
    }
}

fn written_task(row: PlanRow, file: &str) -> Task {
    let status = row.status.filter(|&status| status != Status::Running).unwrap_or_default();
    let unresolved = |id| TaskName { repo: String::new(), id };
    Task {
        id: row.id,
        text: row.task,
        acceptance: row.acceptance,
        role: row.role,
        depends_on: row.depends_on.into_iter().map(unresolved).collect(),
        file: file.to_owned(),
        line: row.line,
        status,
        question: (status == Status::Blocked).then(|| "It is marked blocked in the plan.".into()),
        ..Task::default()
    }
}
