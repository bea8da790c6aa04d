//! What the planner proposes. It is data: we check it, and can only ever append it.

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::cells;
use super::repos::PLAN_FILES;
use super::state::{Addition, Plan};
use super::{contract, ingest};
use crate::deliver::branch::slug;
use crate::sys::files::TextFile;
use crate::sys::names;
use crate::tasks;
use crate::tasks::plan::{self as table, Acceptance, PlanRow};

/// The most tasks in one phase or split.
pub const MAX_TASKS: usize = 20;

const MAX_CELL_CHARS: usize = 2000;

#[derive(Debug, PartialEq, Eq)]
pub enum Proposal {
    Decision(String),
    /// A question for a person.
    Ask(String),
    Tasks(Vec<PlanRow>),
}

#[derive(Deserialize)]
struct WrittenProposal {
    decision: Option<String>,
    ask: Option<String>,
    tasks: Option<Vec<WrittenTask>>,
}

#[derive(Deserialize)]
struct WrittenTask {
    id: String,
    task: String,
    acceptance: String,
    role: Option<String>,
    depends_on: Option<Vec<String>>,
}

impl Proposal {
    /// Reads the last JSON object of a reply. An error is worded for the planner.
    pub fn read(reply: &str, plan: &Plan) -> Result<Self> {
        let written = last_object(reply).context("the reply has no JSON object")?;
        let WrittenProposal { decision, ask, tasks } = serde_json::from_value(written)?;
        let said = |text: Option<String>| text.filter(|text| !text.trim().is_empty());
        match (tasks, said(decision), said(ask)) {
            (Some(tasks), ..) if !tasks.is_empty() => checked(tasks, plan).map(Self::Tasks),
            (_, Some(decision), _) => Ok(Self::Decision(decision)),
            (_, _, Some(question)) => Ok(Self::Ask(question)),
            (Some(_), ..) => Ok(Self::Tasks(Vec::new())),
            _ => bail!("the JSON object has none of the keys that were asked for"),
        }
    }
}

fn last_object(reply: &str) -> Option<serde_json::Value> {
    let mut rest = reply;
    let mut last = None;
    while let Some(start) = rest.find('{') {
        let mut values = serde_json::Deserializer::from_str(&rest[start..]).into_iter();
        let value = values.next().and_then(Result::ok);
        rest = &rest[start + if value.is_some() { values.byte_offset() } else { 1 }..];
        last = value.or(last);
    }
    last
}

/// A new task may wait only for finished tasks and earlier new ones, so no cycle can arise.
fn checked(tasks: Vec<WrittenTask>, plan: &Plan) -> Result<Vec<PlanRow>> {
    ensure!(tasks.len() <= MAX_TASKS, "there are more than {MAX_TASKS} tasks");
    let mut rows: Vec<PlanRow> = Vec::new();
    for WrittenTask { id, task, acceptance, role, depends_on } in tasks {
        let is_new = |id: &str| rows.iter().any(|row| row.id.eq_ignore_ascii_case(id));
        let is_done = |id: &str| plan.task(id).is_some_and(|task| task.is_done());
        let undotted = id.replace('.', "");
        ensure!(slug(&undotted) == undotted && id.len() <= 32, "`{id}` is not a short, plain id");
        ensure!(plan.task(&id).is_none() && !is_new(&id), "the id `{id}` is taken");
        for text in [&task, &acceptance] {
            let fits = (1..=MAX_CELL_CHARS).contains(&text.trim().chars().count());
            ensure!(
                fits,
                "`{id}` needs a task and an acceptance of 1 to {MAX_CELL_CHARS} characters"
            );
        }
        let row = PlanRow::new(&id, &task, &acceptance, &role.unwrap_or_default());
        let mut row = row.with_context(|| format!("`{id}` has an unknown role"))?;
        row.depends_on = depends_on.unwrap_or_default();
        if let Some(other) = row.depends_on.iter().find(|other| !is_done(other) && !is_new(other)) {
            bail!("`{id}` depends on `{other}`, which is neither finished nor earlier in the list");
        }
        if let Some(command) = Acceptance::read(&row.acceptance).command {
            let fault = contract::fault(&command, &plan.root)
                .or_else(|| contract::doubt(&command, &plan.root));
            if let Some(fault) = fault {
                bail!("the acceptance of `{id}`: {fault}");
            }
        }
        rows.push(row);
    }
    Ok(rows)
}

/// Adds a section to the first of the plan's Markdown files, and ingests it.
pub fn append(repo: &str, heading: &str, rows: &[PlanRow]) -> Result<()> {
    Plan::update(repo, |plan| {
        let files: Vec<_> = plan.source_files().into_iter().filter(|path| path.exists()).collect();
        ensure!(!files.is_empty(), "the plan file of `{repo}` is gone");
        let path = files.into_iter().find(|path| !tasks::is_json(path));
        let path = path.unwrap_or_else(|| plan.root.join(PLAN_FILES[0]));
        let name = names::of(path.strip_prefix(&plan.root)?);
        let mut file = plan.completed(&name, TextFile::read_if_present(&path)?.unwrap_or_default());
        let before = table::read(&path, &file.text)?.rows;
        let text = table::section(heading, rows, "\n");
        cells::append(&mut file, &text);
        let is_taken =
            |row: &PlanRow| before.iter().any(|old| old.id.eq_ignore_ascii_case(&row.id));
        ensure!(
            !rows.iter().any(is_taken)
                && table::read(&path, &file.text)?.rows.len() == before.len() + rows.len(),
            "{}: cannot add tasks; it has just been edited, or ends inside a code block",
            path.display()
        );
        // These commands need no `plan trust`, since the user's own agent wrote them and `up` has
        // said that replanning is on.
        plan.trust
            .extend(rows.iter().filter_map(|row| table::Acceptance::read(&row.acceptance).command));
        match rows.first() {
            Some(first) if plan.is_written_on_branch(&name) => {
                plan.additions.push(Addition { file: name, first_id: first.id.clone(), text })
            }
            _ => file.write(&path)?,
        }
        Ok(())
    })?;
    match ingest::ingest(&[repo.to_owned()])?.pop().and_then(|outcome| outcome.error) {
        Some(error) => bail!(error),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Proposal;
    use crate::plans::state::{Plan, Task};

    #[test]
    fn the_last_object_of_a_reply_counts() {
        let reply = "Not {this}, nor {\"ask\": \"a\"}.\n```json\n{\"decision\": \"use {x}\"}\n```";
        let proposal = Proposal::read(reply, &Plan::default()).unwrap();
        assert_eq!(proposal, Proposal::Decision("use {x}".into()));
    }

    #[test]
    fn a_proposal_cannot_touch_the_plan_or_cheat_it() {
        let tasks = vec![Task { id: "A-1".into(), ..Task::default() }];
        let plan = Plan { tasks, root: ".".into(), ..Plan::default() };
        for (key, value, refusal) in [
            ("id", json!("a-1"), "is taken"),
            ("id", json!("x | y"), "not a short, plain id"),
            ("depends_on", json!(["A-1"]), "neither finished nor earlier"),
            ("role", json!("wizard"), "unknown role"),
            ("acceptance", json!("`test -f b || true`"), "proves nothing"),
            ("acceptance", json!("`git push origin main`"), "needs a person"),
        ] {
            let mut task = json!({"id": "B-1", "task": "Add b", "acceptance": "`test -f b`"});
            task[key] = value;
            let error = Proposal::read(&json!({"tasks": [task]}).to_string(), &plan).unwrap_err();
            assert!(error.to_string().contains(refusal), "{key}: {error}");
        }
    }
}
