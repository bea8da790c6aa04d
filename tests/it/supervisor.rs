//! `up` and `down`: whole plans, the limits of a night, and crashes.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::fleet::Fleet;
use crate::support::{Model, Signal, is_alive, say, shell, tool, wait_for, with};

/// Hangs on its first launch, in a child that has left the agent's process group.
const HANGS_ONCE: &str = "A | if [ -f ~/pid ]; then touch a; \
    else touch half; set -m; sleep 600 & echo $! > ~/pid; wait; fi | `test -f a -a -f half`";

fn hanging_agent(fleet: &Fleet) -> String {
    let read = || std::fs::read_to_string(fleet.home.join("pid")).unwrap_or_default();
    wait_for("the agent", || read().ends_with('\n'));
    read().trim().to_owned()
}

fn kill_supervisor(fleet: &Fleet) {
    assert!(fleet.signal(&fleet.status()["supervisor"]["pid"], Signal::Kill));
    wait_for("its death", || fleet.status()["supervisor"]["alive"] == false);
}

#[test]
fn three_repositories_with_a_dependency_a_blocked_task_and_a_new_phase() {
    let fleet = Fleet::new();
    let asks = "if [[ $prompt = *answered:\\ In* ]]; then touch price; \
                else loophook block 'Which currency?'; fi";
    fleet.repo(
        "api",
        &[&format!("A1 | {asks} | `test -f price`"), "A2 | touch health | `test -f health`"],
    );
    fleet.repo(
        "web",
        &[
            "W1 | touch cart | `test -f cart` | api:A1",
            "W2 | touch home | it has a home page | api:A2",
        ],
    );
    fleet.repo("cli", &["C1 | touch main | `test -f main`"]);
    fleet.reply("planner-api", json!({"ask": "Euros or dollars?"}));
    fleet.reply("checker-web", "VERDICT: APPROVE");
    let phase =
        json!({"tasks": [{"id": "C2", "task": "cp main help", "acceptance": "`test -f help`"}]});
    fleet.reply("planner-cli", format!("The help is missing.\n```json\n{phase}\n```"));
    fleet.reply("monitor-cli", "VERDICT: CONTINUE");
    fleet.ingest().ok();

    // An interval this long shows that nothing waits for it.
    fleet
        .up(&["--interval", "3600", "--budget", "1M"])
        .ok()
        .says("1000000 tokens")
        .says("Deadline");
    wait_for("the supervisor", || fleet.status()["supervisor"]["idle"] == true);
    let expected = [
        "api:A1 blocked",
        "api:A2 proven",
        "cli:C1 proven",
        "cli:C2 proven",
        "web:W1 pending",
        "web:W2 reviewed",
    ];
    assert_eq!(fleet.standings(), expected);
    let report = fleet
        .loophook(&["status"])
        .ok()
        .says("Which currency? The planner asks: Euros or dollars?");
    report.says("cli: 2 passed; 500 tokens; branch loophook/plan").says("found nothing to add");

    let before = fleet.launches().len();
    fleet.loophook(&["plan", "answer", "api:A1", "In euros."]).ok();
    fleet.wait_for_status("web:W1", "done");
    let makers: Vec<_> =
        fleet.launches().split_off(before).into_iter().filter(|who| who.contains(':')).collect();
    assert_eq!(makers, ["api:A1", "web:W1"]);
    fleet.loophook(&["down"]).ok().says("Supervisor stopped. No process is left.");
    assert_eq!(
        ["api", "web", "cli"].map(|repo| fleet.merged(repo)),
        [["A2", "A1"], ["W2", "W1"], ["C1", "C2"]]
    );
}

#[test]
fn the_monitor_keeps_a_drifting_phase_out_of_the_plan() {
    let fleet = Fleet::of(&["A | touch a | `test -f a`"]);
    fleet.reply(
        "planner-app",
        json!({"tasks": [{"id": "B", "task": "touch coin", "acceptance": "`test -f coin`"}]}),
    );
    fleet.reply("monitor-app", "Nobody asked for a coin.\nVERDICT: HALT");
    fleet.up(&["--foreground", "--exit-when-idle"]).ok().says("Nobody asked for a coin.");
    assert_eq!(fleet.launches(), ["app:A", "planner-app", "monitor-app"]);
    assert!(!fleet.read("app/docs/loop-plan.md").contains("coin"));
}

#[test]
fn an_edited_plan_is_noticed() {
    let fleet = Fleet::of(&["A | touch a | `test -f a`"]);
    fleet.up(&["--interval", "0.2", "--no-auto-replan"]).ok();
    wait_for("the supervisor", || fleet.status()["supervisor"]["idle"] == true);
    fleet.within("app", "echo '| | B | touch b | `test -f b` |' >> docs/loop-plan.md");
    fleet.wait_for_status("app:B", "done");
}

#[test]
fn a_task_that_is_added_during_the_last_one_is_not_left_behind() {
    let fleet =
        Fleet::of(&["A | cat ~/row >> ~/../my*/app/docs/loop-plan.md; touch a | `test -f a`"]);
    fleet.write(fleet.home.join("row"), "| | B | touch b | `test -f b` |\n");
    fleet.work().ok();
    assert_eq!(fleet.merged("app"), ["A", "B"]);
}

#[test]
fn down_leaves_no_process_and_up_carries_on() {
    let fleet = Fleet::of(&[HANGS_ONCE]);
    fleet.untrack("app", "docs/loop-plan.md");
    fleet.up(&[]).ok();
    let agent = hanging_agent(&fleet);
    assert!(fleet.read("app/docs/loop-plan.md").contains("| running | A |"));
    fleet.up(&[]).exits(1).says("already running");
    fleet.dispatch("A").exits(1).says("being worked on");
    fleet.loophook(&["plan", "remove", "app", "--yes"]).exits(1).says("loophook down");

    fleet.loophook(&["down"]).ok().says("No process is left").says("1 task cut short");
    assert!(!is_alive(&agent));
    assert!(fleet.read("app/docs/loop-plan.md").contains("| pending | A |"));
    fleet.work().ok();
}

#[test]
fn after_a_crash_up_ends_the_orphans_and_keeps_the_limits() {
    let fleet = Fleet::of(&["0 | touch z | `test -f z`", HANGS_ONCE]);
    fleet.up(&["--budget", "5000", "--no-auto-replan"]).ok();
    let (agent, deadline) =
        (hanging_agent(&fleet), fleet.status()["supervisor"]["deadline"].clone());
    kill_supervisor(&fleet);
    fleet.loophook(&["status"]).says("Supervisor dead").never_says("running");
    assert!(is_alive(&agent));

    fleet.loophook(&["up", "--foreground", "--exit-when-idle"]).ok().says("Carrying on");
    assert!(!is_alive(&agent));
    let supervisor = &fleet.status()["supervisor"];
    assert_eq!(
        [&supervisor["deadline"], &supervisor["budget"], &supervisor["used"]],
        [&deadline, &json!(5000), &json!(200)]
    );
}

#[test]
fn half_done_work_does_not_pass_on_a_check_that_was_always_green() {
    let fleet = Fleet::of(&[&HANGS_ONCE.replace("-f a -a -f half", "-d docs")]);
    fleet.up(&[]).ok();
    hanging_agent(&fleet);
    fleet.loophook(&["down"]).ok();
    fleet.reply("checker-app", "It is half done.\nVERDICT: REJECT");
    fleet.reply("checker-app", "VERDICT: APPROVE");
    fleet.work().ok();
    assert_eq!(
        (fleet.changed("app"), fleet.standings()),
        ("a\nhalf".into(), vec!["app:A reviewed".into()])
    );
}

#[test]
fn the_run_of_a_task_that_a_person_has_finished_is_ended() {
    let fleet = Fleet::of(&[HANGS_ONCE]);
    let run_state =
        || fleet.loophook(&["status", "--all", "--json"]).json()["runs"][0]["state"].clone();
    fleet.up(&[]).ok();
    hanging_agent(&fleet);
    fleet.loophook(&["down"]).ok();
    assert_eq!(run_state(), "paused");
    fleet.within("app", "sed -i.old s/pending/done/ docs/loop-plan.md");
    fleet.work().ok();
    assert_eq!(run_state(), "disarmed");
}

#[test]
fn one_budget_holds_for_all_repositories() {
    let fleet = Fleet::new();
    for repo in ["api", "web"] {
        fleet.repo(repo, &["1 | touch a | `test -f a`", "2 | touch b | `test -f b`"]);
    }
    fleet.ingest().ok();
    fleet
        .up(&["--foreground", "--parallel", "1", "--budget", "150"])
        .exits(1)
        .says("budget is spent");
    assert_eq!(
        fleet.standings(),
        ["api:1 proven", "api:2 pending", "web:1 proven", "web:2 pending"]
    );
    fleet.work().ok();
}

#[test]
fn the_deadline_stops_an_agent_and_blocks_nothing() {
    let fleet = Fleet::of(&["A | sleep 600 | `test -f a`"]);
    fleet.up(&["--foreground", "--until", "2s"]).exits(1).says("the deadline came");
    assert_eq!(fleet.standings(), ["app:A pending"]);
}

#[test]
fn a_provider_that_cannot_start_stops_the_night_and_blocks_nothing() {
    let fleet = Fleet::of(&["A | a | `test -f a`", "B | b | `test -f b`"]);
    fleet.write(fleet.bin.join("agent"), "#!/bin/sh\necho 'please log in' >&2; exit 1\n");
    fleet.up(&["--foreground"]).exits(1);
    fleet.loophook(&["status"]).says("please log in");
    assert_eq!(fleet.standings(), ["app:A pending", "app:B pending"]);
}

#[test]
fn up_starts_nothing_that_would_fail_in_the_night() {
    let fleet = Fleet::new();
    fleet.up(&[]).exits(1).says("no tasks");
    fleet.repo("app", &["A | a | `no-such-runner a`", "B | b | `grep 'b c`"]);
    fleet.ingest().ok();
    fleet.loophook(&["up", "--provider", "codex"]).exits(1).says("not on the PATH");
    let refusal = fleet
        .up(&[])
        .exits(1)
        .says("loop-plan.md:5: the acceptance of `A`: `no-such-runner` is not installed");
    refusal.says("loop-plan.md:6: the acceptance of `B`: it has an unclosed quote");
    assert_eq!(fleet.status()["supervisor"], json!(null));
}

#[test]
fn up_says_what_the_tasks_will_not_see() {
    let fleet = Fleet::of(&["A | touch a | `test -f a`"]);
    fleet.work().ok().never_says("will not see");
    fleet.within("app", "touch draft");
    fleet.work().says("your uncommitted draft");
}

#[test]
#[ignore = "kills fifty processes"]
fn fifty_kills_lose_no_task_leave_none_running_and_repeat_none() {
    let (fleet, repos) = (Fleet::new(), ["a", "b", "c"]);
    // A task that was lost would miss its line, and one that was done twice has two commits.
    let row = |n: usize| {
        format!(
            "| pending | {n} | if ! grep -sx {n} log; then echo {n} >> log; fi \
             | `grep -x {n} log` |\n"
        )
    };
    for repo in repos {
        fleet.repo(repo, &["0 | echo 0 > log | `grep -x 0 log`"]);
    }
    fleet.ingest().ok();
    repos.iter().for_each(|repo| fleet.untrack(repo, "docs/loop-plan.md"));
    let (mut written, mut random, mut cut_short) = (1, 0x2545_f491_u64, 0);
    let mut done_before = Vec::new();
    for _ in 0..50 {
        let tasks = fleet.tasks();
        assert_eq!(tasks.len(), written * repos.len());
        assert!(
            tasks.values().all(|task| task["status"] == "pending" || task["status"] == "done"),
            "{tasks:#?}"
        );
        cut_short += tasks.values().filter(|task| task["interrupted"] == true).count();
        let done =
            tasks.iter().filter(|(_, task)| task["status"] == "done").map(|(name, _)| name.clone());
        done_before.push((done.collect::<Vec<_>>(), fleet.launches().len()));
        // However fast the machine is, there is always work to interrupt.
        if tasks.values().filter(|task| task["status"] == "pending").count() < 6 {
            for path in repos.map(|repo| format!("{repo}/docs/loop-plan.md")) {
                fleet.write(&path, fleet.read(&path) + &row(written) + &row(written + 1));
            }
            written += 2;
        }
        fleet.up(&["--no-auto-replan"]).ok();
        random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        std::thread::sleep(Duration::from_millis((random >> 33) % 250));
        kill_supervisor(&fleet);
    }
    fleet.work().ok();

    assert!(cut_short >= 25, "only {cut_short} tasks were interrupted");
    let ids: Vec<_> = (0..written).map(|n| n.to_string()).collect();
    for repo in repos {
        assert_eq!(fleet.merged(repo), ids);
        assert_eq!(fleet.within(repo, "git show loophook/plan:log"), ids.join("\n"));
        assert_eq!(
            fleet.read(format!("{repo}/docs/loop-plan.md")).matches("| done |").count(),
            written
        );
        assert_eq!(fleet.within(repo, "git worktree list").lines().count(), 2);
    }
    let launches = fleet.launches();
    for (done, launched) in done_before {
        assert!(launches[launched..].iter().all(|name| !done.contains(name)));
    }
    let runs = fleet.loophook(&["status", "--all", "--json"]).json()["runs"].clone();
    let is_live = |run: &&Value| run["state"] == "armed" || run["state"] == "paused";
    assert_eq!(runs.as_array().unwrap().iter().find(is_live), None);
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_code_carries_out_a_plan() {
    let mut fleet = Fleet::of(&[
        "A | Write the greeting | `grep -x hello greeting`",
        "B | Describe it | the README names the greeting | A",
    ]);
    let worktree = fleet.state.join("worktrees/app");
    let write = move |path: &str, content| {
        tool("Write", json!({"file_path": worktree.join(path), "content": content}))
    };
    let model = Model::new([])
        .route("is blocked", [say(r#"{"decision": "Greet in English."}"#)])
        .route("its plan is finished", [say(r#"{"tasks": []}"#)])
        .route("you are the checker", [say("VERDICT: APPROVE")])
        .route("Task B of", [write("task-B/README.md", "See greeting."), say("Described.")])
        .route(
            "Task A of",
            [
                shell("loophook block 'Which language?'"),
                say("Blocked."),
                write("task-A/greeting", "hello\n"),
                say("Written."),
            ],
        );
    fleet.use_model(&model);
    fleet.loophook(&["install", "--global"]).ok();
    fleet.loophook(&["up", "--foreground", "--exit-when-idle"]).ok().says("found nothing to add");
    assert_eq!(fleet.standings(), ["app:A proven", "app:B reviewed"]);
    // The second attempt carries on the first one's session, and hears the decision.
    let heard = model.heard_by("Task A of");
    assert!(heard.contains("Blocked.") && heard.contains("The planner decided: Greet in English."));
    let session = fleet.tasks()["app:A"]["session"].clone();
    fleet.ingest().ok();
    assert!(session.is_string() && fleet.tasks()["app:A"]["session"] == session);
}

#[test]
#[ignore = "needs Claude Code"]
fn the_run_plan_skill_starts_a_supervisor_that_outlives_the_session() {
    let fleet = Fleet::new();
    fleet.repo("app", &["A | until [ -f ~/go ]; do sleep 0.1; done; touch a | `test -f a`"]);
    fleet.loophook(&["install", "--global"]).ok();
    let steps = ["plan discover --root .", "plan scan", "plan ingest", "up --provider fake"];
    let steps = steps.map(|step| shell(format!("loophook {step}"))).into_iter();
    let report = with(|request| say(request.latest()));
    let run = fleet
        .claude("/me:run-plan everything here", steps.chain([report]))
        .allow("Bash(loophook up *)")
        .run();
    let heard = run.model.heard();
    assert!(
        heard.contains("The request: everything here") && heard.contains("Supervisor started"),
        "{heard}"
    );
    fleet.write(fleet.home.join("go"), "");
    fleet.wait_for_status("app:A", "done");
}

#[test]
fn down_during_the_checks_of_up_stops_that_supervisor_and_no_heir_of_an_old_id() {
    let fleet = Fleet::of(&["A | sleep 600 | `test -f a`"]);
    fleet.up(&[]).ok();
    kill_supervisor(&fleet);
    let mut heir = fleet.command("sleep").arg("600").spawn().unwrap();
    let path = fleet.state.join("plans/supervisor.json");
    let mut record: Value = serde_json::from_str(&fleet.read(&path)).unwrap();
    record["pid"] = heir.id().into();
    fleet.write(path, record.to_string());
    let slow = "#!/bin/bash\n[[ $* = *porcelain*-uall ]] && touch ~/held && sleep 2\nexec /usr/bin/git \"$@\"";
    fleet.write(fleet.bin.join("git"), slow);

    std::thread::scope(|scope| {
        scope.spawn(|| fleet.up(&[]).ok());
        wait_for("the checks", || fleet.home.join("held").exists());
        fleet.loophook(&["down"]).ok();
    });
    let has_survived = is_alive(heir.id());
    let _ = (heir.kill(), heir.wait());
    assert!(has_survived);
    assert_eq!(fleet.status()["supervisor"]["alive"], false);
}

#[test]
fn a_worktrees_path_has_no_space_though_the_state_folder_has() {
    let mut fleet = Fleet::new();
    let state = fleet.home.join("Application Support");
    std::fs::rename(&fleet.state, &state).unwrap();
    fleet.set_env("LOOPHOOK_HOME", state.display());
    fleet.repo("app", &["A | pwd > ~/where; touch a | `test -f $PWD/a`"]);
    fleet.ingest().ok();
    fleet.dispatch("A").ok();
    assert!(!fleet.read(fleet.home.join("where")).contains(' '));
    fleet.sh("ls -ld ~/.loophook").says("drwx------");
    fleet.loophook(&["plan", "remove", "app", "--yes"]).ok();
    assert_eq!(fleet.within("app", "git worktree list").lines().count(), 1);
}
