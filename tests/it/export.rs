//! `export github`. The workflow's own steps are run here, each job in a new clone of a bare
//! repository with a new state folder. Only GitHub's scheduler and actions are stood in for.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Value;

use crate::support::fleet::Fleet;
use crate::support::{Output, installed};

/// What `export` needs to know about the stand-in agent, and about installing nothing.
const STAND_IN: [&str; 8] = [
    "--provider",
    "fake",
    "--secret",
    "FAKE_KEY",
    "--install",
    "true",
    "--install-agent",
    "mkdir -p \"$LOOPHOOK_HOME\" && cp ~/state/providers.toml \"$LOOPHOOK_HOME\"",
];

fn export(fleet: &Fleet, args: &[&str]) -> Output {
    let mut command = fleet.command("loophook");
    Output::of(
        command.current_dir(fleet.project.join("app")).args(["export", "github"]).args(args),
        b"",
    )
}

/// One run of a workflow.
struct Actions<'a> {
    fleet: &'a Fleet,
    workflow: Value,
    folder: PathBuf,
    /// The values of expressions, such as `needs.list.result`.
    context: BTreeMap<String, String>,
    machines: usize,
}

impl<'a> Actions<'a> {
    fn run(fleet: &'a Fleet, file: &str, id: &str) -> Self {
        fleet.use_stand_in_gh();
        fleet.within("app", "git add -A && git commit -q --allow-empty -m export");
        fleet.within("app", "git init -q --bare -b main ../origin && git push -q ../origin main");
        let workflow =
            serde_saphyr::from_str(&fleet.read(format!("app/.github/workflows/{file}"))).unwrap();
        let mut run = Self {
            fleet,
            workflow,
            folder: fleet.root.join(id),
            context: [(
                "vars.LOOPHOOK_SOURCE".into(),
                fleet.home.join("source").display().to_string(),
            )]
            .into(),
            machines: 0,
        };
        for (name, job) in run.workflow["jobs"].as_object().unwrap().clone() {
            let result = if run.holds(&job["if"]) { run.matrix(&name, &job) } else { "skipped" };
            run.context.insert(format!("needs.{name}.result"), result.into());
        }
        run
    }

    /// `!cancelled()` and comparisons, joined by `&&`.
    fn holds(&self, condition: &Value) -> bool {
        let condition = condition.as_str().unwrap_or_default().trim_matches(['$', '{', '}']);
        condition.split("&&").all(|term| match term.split_whitespace().collect::<Vec<_>>()[..] {
            [name, operator, value] => {
                (self.context.get(name).map(String::as_str) == Some(value.trim_matches('\'')))
                    == (operator == "==")
            }
            _ => true,
        })
    }

    fn expand(&self, text: &Value) -> String {
        let fill = |text: String, (name, value)| text.replace(&format!("${{{{ {name} }}}}"), value);
        self.context
            .iter()
            .map(|(name, value)| (name, value.as_str()))
            .fold(text.as_str().unwrap().to_owned(), fill)
    }

    fn matrix(&mut self, name: &str, job: &Value) -> &'static str {
        let source = job["strategy"]["matrix"]["task"]
            .as_str()
            .and_then(|text| text.split(['(', ')']).nth(1));
        let tasks: Vec<String> = source
            .map_or(vec![String::new()], |list| serde_json::from_str(&self.context[list]).unwrap());
        let mut result = "success";
        for (index, task) in tasks.into_iter().enumerate() {
            self.context.extend([
                ("matrix.task".into(), task),
                ("strategy.job-index".into(), index.to_string()),
            ]);
            if !self.job(name, job) {
                result = "failure";
            }
        }
        result
    }

    fn job(&mut self, name: &str, job: &Value) -> bool {
        self.machines += 1;
        let machine = self.folder.join(self.machines.to_string());
        std::fs::create_dir_all(machine.join("clone")).unwrap();
        self.context.insert("runner.temp".into(), machine.display().to_string());
        let mut is_green = true;
        for step in job["steps"].as_array().unwrap().iter() {
            if !is_green && step["if"].is_null() {
                continue;
            }
            let script = match step["uses"]
                .as_str()
                .and_then(|action| action.split(['/', '@']).nth(1))
            {
                Some("checkout") if job["permissions"]["contents"] == "write" => {
                    "git clone -q \"$ORIGIN\" ."
                }
                Some("checkout") if step["with"]["submodules"] == "recursive" => {
                    "git -c protocol.file.allow=always clone -q --recurse-submodules \"$ORIGIN\" ."
                }
                Some("cache" | "setup-node") => "true",
                Some("checkout") => {
                    "git clone -q \"$ORIGIN\" . && git remote set-url --push origin read-only"
                }
                Some("upload-artifact") => {
                    r#"[ ! -d "$path" ] || cp -r "$path" "$RUN/artifact-$name""#
                }
                Some(_) if step["with"]["merge-multiple"] == true => {
                    r#"set -- "$RUN"/artifact-$pattern; [ ! -d "$1" ] || cp -r "$1" "$path""#
                }
                Some(_) => r#"mkdir "$path"; cp -r "$RUN"/artifact-$pattern "$path""#,
                None => step["run"].as_str().unwrap(),
            };
            assert!(!script.contains("${{"), "an expression in a script: {script}");
            let maps = [&self.workflow["env"], &step["env"], &step["with"]]
                .into_iter()
                .filter_map(Value::as_object);
            let variables = maps.flatten().filter(|(_, value)| value.is_string());
            let mut command = self.fleet.command("bash");
            let folder = step.get("working-directory").map(|folder| self.expand(folder));
            command.current_dir(machine.join("clone").join(folder.unwrap_or_default()));
            command
                .args(["-e", "-o", "pipefail", "-c", script])
                .env("GITHUB_REPOSITORY", "octo/app");
            command.envs(variables.map(|(name, value)| (name, self.expand(value))));
            command.envs(
                ["GITHUB_OUTPUT", "GITHUB_PATH", "LOOPHOOK_HOME"]
                    .map(|name| (name, machine.join(name))),
            );
            command.envs([
                ("RUNNER_TEMP", &machine),
                ("RUN", &self.folder),
                ("ORIGIN", &self.fleet.project.join("origin")),
            ]);
            command.envs([("GITHUB_REF_NAME", "main"), ("GITHUB_SHA", "origin/main")]);
            let output =
                Output::of(command.env("GITHUB_STEP_SUMMARY", self.folder.join(name)), b"");
            is_green &= output.code == Some(0);
            let may_fail = name.starts_with("work") || script.contains("loophook run ");
            assert!(output.code == Some(0) || may_fail, "{name}: {output:#?}");
            let outputs =
                std::fs::read_to_string(machine.join("GITHUB_OUTPUT")).unwrap_or_default();
            if let Some(id) = step["id"].as_str() {
                for (key, value) in outputs.lines().filter_map(|line| line.split_once('=')) {
                    self.context.insert(format!("steps.{id}.outputs.{key}"), value.into());
                    self.context.insert(format!("needs.{name}.outputs.{key}"), value.into());
                }
            }
        }
        is_green
    }

    fn summary(&self, job: &str) -> String {
        self.fleet.read(self.folder.join(job))
    }
}

#[test]
fn a_plan_is_worked_wave_by_wave_and_verified_again() {
    let fleet = Fleet::of(&[
        "$(A) | echo A >> list | `grep A list`",
        "B | echo B >> list | `grep B list`",
        "C | cp list c | `grep A c && grep B c` | $(A), B",
        "D | loophook block 'Which colour?' | `test -f d`",
        "E | echo e > .gitignore; touch e | `test -f e`",
    ]);
    export(&fleet, &STAND_IN).ok().says("FAKE_KEY");
    let run = Actions::run(&fleet, "loophook-plan.yml", "first");
    // B conflicts with A, and is done again in the second wave. E never passes in a clean clone.
    assert_eq!(run.context["needs.merge-1.outputs.ready"], r#"["B","E"]"#);
    assert_eq!(fleet.merged("origin"), ["$(A)", "B", "C"]);
    assert!(run.summary("merge-3").contains("3 passed, 1 blocked, 1 pending"));
    assert!(
        run.summary("merge-3").contains("Which colour?")
            && run.summary("work-1").contains("blocked")
    );
    assert_eq!(fleet.launches().iter().filter(|name| name.ends_with(":D")).count(), 1);
    let pr = fleet.only_pull_request();
    assert!(pr.is_draft && pr.title.ends_with("$(A), B, C"), "{pr:?}");

    fleet.within(
        "origin",
        "git branch -f main loophook/plan && cd ../app && git pull -q ../origin main",
    );
    let again = Actions::run(&fleet, "loophook-plan.yml", "second");
    assert_eq!(again.context["needs.list.outputs.ready"], r#"["D","E"]"#);
}

#[test]
fn a_loop_keeps_one_pull_request_which_is_a_draft_until_it_passes() {
    let fleet = Fleet::of(&["A | a | b"]);
    let agent = "#!/bin/sh\n[ -f half ] && touch fixed; touch half; echo '{\"reply\": \"ok\"}'\n";
    fleet.write(fleet.bin.join("agent"), agent);
    fleet.within("app", "loophook new green --check 'test -f fixed' --max-iterations 1");
    export(&fleet, &[&["green"], &STAND_IN[..]].concat()).ok().says("17 3 * * *");
    for (night, is_draft) in [("first", true), ("second", false), ("third", false)] {
        let run = Actions::run(&fleet, "loophook-loop-green.yml", night);
        assert!(run.summary("loop").contains("test -f fixed"));
        let pr = fleet.only_pull_request();
        assert_eq!((&*pr.head, pr.is_draft), ("loophook/run/green", is_draft), "{pr:?}");
    }
    assert_eq!(
        fleet.within("origin", "git diff --name-only main...loophook/run/green"),
        "fixed\nhalf"
    );
}

#[test]
#[ignore = "needs npm"]
fn a_project_with_packages_and_a_submodule_is_worked_on_to_the_end() {
    let mut fleet = Fleet::of(&["A | touch a | `test -f a && node check.js`"]);
    fleet.use_tools();
    fleet.set_env("npm_config_offline", true);
    fleet.set_env("npm_config_audit", false);
    fleet.write("pad/package.json", r#"{"name": "pad", "version": "1.0.0"}"#);
    fleet.write("pad/index.js", "");
    fleet.within("pad", "git init -q && git add -A && git commit -qm start");
    fleet.write("app/check.js", "require('pad'); require('./lib');\n");
    fleet.write("app/package.json", "{}");
    fleet.within(
        "app",
        "echo node_modules > .gitignore && npm pack ../pad && npm install ./pad-1.0.0.tgz &&
         git -c protocol.file.allow=always submodule -q add \"$PWD/../pad\" lib",
    );
    export(&fleet, &[&["--waves", "1"], &STAND_IN[..]].concat())
        .ok()
        .says("`npm ci`")
        .says("submodules");
    Actions::run(&fleet, "loophook-plan.yml", "plan");
    assert_eq!(fleet.merged("origin"), ["A"]);

    fleet.write(fleet.bin.join("agent"), "#!/bin/sh\ntouch b; echo '{\"reply\": \"ok\"}'\n");
    fleet.within("app", "loophook new green --check 'test -f b && node check.js'");
    export(&fleet, &[&["green"], &STAND_IN[..]].concat()).ok();
    Actions::run(&fleet, "loophook-loop-green.yml", "loop");
    let requests = fleet.pull_requests();
    assert!(requests.len() == 2 && requests.iter().all(|pr| !pr.is_draft), "{requests:?}");
}

#[test]
fn a_loop_that_runs_out_of_time_still_reports_and_hands_back_its_work() {
    let fleet = Fleet::of(&["A | a | b"]);
    fleet.write(fleet.bin.join("agent"), "#!/bin/sh\ntouch half ~/working; sleep 600\n");
    // The time is up as soon as the agent has begun.
    let timeout = "#!/bin/sh\nshift 3; \"$@\" &\nuntil [ -f ~/working ]; do sleep 0.1; done\nkill $!; wait; exit 124\n";
    fleet.write(fleet.bin.join("timeout"), timeout);
    fleet.within("app", "loophook new green --check 'test -f fixed'");
    export(&fleet, &[&["green"], &STAND_IN[..]].concat()).ok();
    let run = Actions::run(&fleet, "loophook-loop-green.yml", "night");
    assert!(run.summary("loop").contains("interrupted"), "{}", run.summary("loop"));
    assert!(fleet.only_pull_request().is_draft);
    assert_eq!(fleet.within("origin", "git diff --name-only main...loophook/run/green"), "half");
}

#[test]
fn loophook_is_built_from_its_tag_or_else_from_its_default_branch() {
    let fleet = Fleet::of(&["A | a | b"]);
    fleet.write(fleet.bin.join("rustup"), "#!/bin/sh\n");
    fleet.write(fleet.bin.join("cargo"), "#!/bin/sh\necho \"$@\" > ~/built\n");
    fleet.sh("git init -q ~/source && git -C ~/source commit -q --allow-empty -m one").ok();
    let first = fleet.within(".", "git -C ~/source rev-parse HEAD");
    fleet.within("app", "loophook new green --check true");
    export(&fleet, &[&["green"], &STAND_IN[..4], &STAND_IN[6..]].concat()).ok();
    Actions::run(&fleet, "loophook-loop-green.yml", "untagged");
    assert!(fleet.read(fleet.home.join("built")).contains(&format!("--rev {first}")));

    let tag = concat!("git tag -m release v", env!("CARGO_PKG_VERSION"));
    fleet
        .sh(&format!("rm ~/built; cd ~/source && {tag} && git commit -q --allow-empty -m two"))
        .ok();
    Actions::run(&fleet, "loophook-loop-green.yml", "tagged");
    assert!(fleet.read(fleet.home.join("built")).contains(&format!("--rev {first}")));
}

#[test]
fn a_plans_set_up_runs_in_each_worktree() {
    let fleet = Fleet::of(&["A | cp tool a | `test -f a && test -f tool`"]);
    export(&fleet, &[&["--setup", "touch tool", "--waves", "1"], &STAND_IN[..]].concat()).ok();
    let workflow = fleet.read("app/.github/workflows/loophook-plan.yml");
    assert!(!workflow.contains("Prepare the project") && workflow.contains("--setup="));
    Actions::run(&fleet, "loophook-plan.yml", "run");
    assert_eq!(fleet.merged("origin"), ["A"]);
}

#[test]
fn everything_is_pinned_and_capped_and_fits_the_project() {
    let fleet = Fleet::of(&["A | a | b"]);
    let workflow = |args: &[&str]| export(&fleet, &[args, &["--output", "-"]].concat()).ok();
    workflow(&[]).never_says("setup-").never_says("actions: read").says("budget.tokens=2000000");
    workflow(&[]).never_says("lfs:").never_says("submodules:");
    fleet.within("app", "echo '*.png filter=lfs' > .gitattributes; touch a.png; git add a.png");
    workflow(&[]).says("lfs: true");
    workflow(&["--budget", "5k"]).says("budget.tokens=5000\"").never_says("2000000");
    fleet.within("app", "loophook new ci --check 'loophook ci' --set budget.tokens=1M");
    fleet.within(
        "app",
        "mkdir web; touch web/{package.json,.nvmrc} setup.py pom.xml; echo go 1.24 > go.mod",
    );
    let text = workflow(&["ci"])
        .says("actions: read")
        .never_says("budget.tokens")
        .says("node-version-file: \"web/.nvmrc\"")
        .says("go-version-file: \"go.mod\"")
        .says("python-version: \"3.x\"")
        .says("java-version: \"21\"")
        .says(concat!("cargo +", env!("CARGO_PKG_RUST_VERSION"), " install"))
        .says("go mod download")
        .says("pip install pytest --editable")
        .says("budget.time=5h")
        .stdout;
    let pinned = regex::Regex::new(r"@[0-9a-f]{40} # v\d").unwrap();
    assert!(text.lines().filter(|line| line.contains(" uses:")).all(|line| pinned.is_match(line)));

    let tested = include_str!("../../.ci/tools.d/agents.sh");
    for provider in ["claude", "codex", "gemini", "opencode"] {
        let text = workflow(&["--provider", provider]).stdout;
        let package = text.split("\"npm install --global ").nth(1).unwrap().split('"').next();
        assert!(tested.lines().any(|line| Some(line.trim()) == package), "{package:?}");
    }
}

#[test]
fn what_cannot_work_on_github_is_refused() {
    let fleet = Fleet::of(&["A | a | b"]);
    export(&fleet, &["--provider", "fake"]).exits(1).says("--install-agent");
    export(&fleet, &["--schedule", "daily"]).exits(1).says("five fields");
    export(&fleet, &["missing"]).exits(1);
    export(&fleet, &[]).ok();
    export(&fleet, &["--on-push"]).exits(1).says("--force");
    fleet.repo("lib", &["L | a | b"]);
    fleet.within("app", "echo '| | B | a | b | lib:L |' >> docs/loop-plan.md");
    fleet.ingest().ok();
    export(&fleet, &[]).exits(1).says("loop-plan.md:6: `B` depends on lib:L");
}

#[test]
#[ignore = "needs actionlint"]
fn actionlint_accepts_the_workflows() {
    let mut fleet = Fleet::of(&["A | a | b", "B | a | b | A"]);
    fleet.use_tools();
    let odd = "echo '${{ nonsense }}' \"a: #b\"\nmake";
    fleet
        .loophook(&["plan", "config", "--setup", odd, "--set", "timeout=1m", "--set", "plateau=2"])
        .ok();
    fleet.within("app", "loophook new green --check 'gh run list'");
    fleet.within("app", "touch package.json yarn.lock .nvmrc setup.py go.mod pom.xml");
    export(&fleet, &["--gh-token", "--install", odd, "--output", ".github/workflows/own.yml"]).ok();
    export(&fleet, &["--setup", odd, "--checker-provider", "codex", "--schedule", "0 3 * * 1"])
        .ok();
    export(&fleet, &["green", "--on-push", "--allow", odd]).ok();
    fleet.within("app", &format!("{} .github/workflows/*.yml", installed("actionlint").display()));
}
