//! Repositories with plans, worked on by the stand-in agent of `fixtures/plans/agent.sh`.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use serde_json::Value;

use super::{Output, Sandbox, wait_for};

const PROVIDER: &str = r#"
[providers.fake]
program = "agent"
dialect = "json"
fields = { reply = "/reply", tokens = ["/tokens"] }
retry_after = "1s"
"#;

/// A sandbox whose project is a folder of repositories. Its supervisor ends with it.
pub struct Fleet(Sandbox);

impl Fleet {
    pub fn new() -> Self {
        let sandbox = Sandbox::without_git("my work");
        sandbox.write(sandbox.bin.join("agent"), include_str!("../../fixtures/plans/agent.sh"));
        sandbox.write(sandbox.state.join("providers.toml"), PROVIDER);
        Self(sandbox)
    }

    /// One repository, `app`, already ingested.
    pub fn of(rows: &[&str]) -> Self {
        let fleet = Self::new();
        fleet.repo("app", rows);
        fleet.ingest().ok();
        fleet
    }

    /// Commits a plan in a new repository. A row is `id | task | acceptance [| dependencies]`.
    pub fn repo(&self, name: &str, rows: &[impl AsRef<str>]) {
        let row = |row: &str| format!("| pending | {row} |\n");
        let rows: String = rows.iter().map(|text| row(text.as_ref())).collect();
        let header = "| Status | ID | Task | Acceptance | Depends on |\n|-|-|-|-|-|\n";
        self.write(format!("{name}/docs/loop-plan.md"), format!("# Plan\n\n{header}{rows}"));
        self.within(name, "git init -q -b main && git add -A && git commit -q -m start");
    }

    pub fn ingest(&self) -> Output {
        self.loophook(&["plan", "discover", "--root", "."]).ok();
        self.loophook(&["plan", "ingest"])
    }

    /// Runs a script in a repository, and gives its output.
    #[track_caller]
    pub fn within(&self, repo: &str, script: &str) -> String {
        self.sh(&format!("cd '{repo}' && {script}")).ok().stdout.trim_end().to_owned()
    }

    /// Queues a reply of `planner-REPO`, `monitor-REPO` or `checker-REPO`.
    pub fn reply(&self, who: &str, reply: impl ToString) {
        let folder = self.home.join("replies").join(who);
        let queued = std::fs::read_dir(&folder).map_or(0, Iterator::count);
        self.write(folder.join(queued.to_string()), Value::from(reply.to_string()).to_string());
    }

    pub fn up(&self, flags: &[&str]) -> Output {
        self.loophook(&[&["up", "--provider", "fake", "--port", "0"], flags].concat())
    }

    /// Runs the supervisor until nothing more can start, without replanning.
    pub fn work(&self) -> Output {
        self.up(&["--foreground", "--exit-when-idle", "--no-auto-replan"])
    }

    pub fn dispatch(&self, task: &str) -> Output {
        self.loophook(&["plan", "dispatch", task, "--provider", "fake"])
    }

    pub fn status(&self) -> Value {
        self.loophook(&["status", "--json"]).ok().json()
    }

    /// Each task's entry in `status --json`, by `repo:id`.
    pub fn tasks(&self) -> BTreeMap<String, Value> {
        let name = |task: &Value| ["repo", "id"].map(|key| task[key].as_str().unwrap()).join(":");
        let tasks = self.status()["tasks"].as_array().unwrap().clone();
        tasks.into_iter().map(|task| (name(&task), task)).collect()
    }

    /// `repo:id status` for each task, with `proven` or `reviewed` for verified work.
    pub fn standings(&self) -> Vec<String> {
        let standing = |(name, task): (String, Value)| {
            format!("{name} {}", task["verified"].as_str().or(task["status"].as_str()).unwrap())
        };
        self.tasks().into_iter().map(standing).collect()
    }

    #[track_caller]
    pub fn wait_for_status(&self, task: &str, status: &str) {
        wait_for(task, || self.tasks().get(task).is_some_and(|task| task["status"] == status));
    }

    /// Who was launched, in order: `repo:id` for a maker, else `role-repo`.
    pub fn launches(&self) -> Vec<String> {
        let log = std::fs::read_to_string(self.home.join("launches")).unwrap_or_default();
        log.lines().map(str::to_owned).collect()
    }

    /// The files that the plan branch has changed, but for the plan.
    pub fn changed(&self, repo: &str) -> String {
        self.within(repo, "git diff --name-only main loophook/plan -- . :!docs/loop-plan.md")
    }

    /// A file on the plan branch.
    pub fn on_branch(&self, repo: &str, file: &str) -> String {
        self.within(repo, &format!("git show 'loophook/plan:{file}'"))
    }

    /// Takes a file out of git, so that its status cells are written in the checkout.
    pub fn untrack(&self, repo: &str, file: &str) {
        self.within(repo, &format!("git rm -q --cached '{file}' && git commit -qm untrack"));
        self.ingest().ok();
    }

    /// Activates a new virtual environment that has pytest, and `source` as `pip install -e` adds it.
    pub fn install_editable(&mut self, venv: &str, source: &str) {
        let tools = std::env::var("LOOPHOOK_TOOLS").unwrap_or("/tmp/loophook-tools".into());
        self.sh(&format!(
            "set -e; python=$(dirname $(readlink -f {tools}/bin/pytest))/python
             $python -m venv --without-pip {venv}; cd {venv}/lib/*/site-packages
             $python -c 'import site; print(site.getsitepackages()[0])' > runner.pth
             echo \"$OLDPWD/{source}\" > __editable__.own.pth"
        ))
        .ok();
        let venv = self.project.join(venv);
        let path = format!("{}/bin:{}", venv.display(), self.env["PATH"]);
        self.set_env("PATH", path);
        self.set_env("VIRTUAL_ENV", venv.display());
    }

    pub fn configure(&self, flags: &[&str]) -> Output {
        self.loophook(&[&["plan", "config"], flags].concat()).ok()
    }

    /// The subjects of the commits that the plan branch has added, oldest first, up to the `:`.
    pub fn merged(&self, repo: &str) -> Vec<String> {
        let log = self.within(repo, "git log --reverse --format=%s main..loophook/plan");
        log.lines().map(|subject| subject.split(':').next().unwrap().to_owned()).collect()
    }
}

impl Deref for Fleet {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl DerefMut for Fleet {
    fn deref_mut(&mut self) -> &mut Sandbox {
        &mut self.0
    }
}

impl Drop for Fleet {
    fn drop(&mut self) {
        self.loophook(&["down"]);
    }
}
