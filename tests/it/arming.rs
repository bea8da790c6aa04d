//! Starting a run, and who owns it.

use serde_json::json;

use crate::support::Sandbox;

fn with_loop() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["new", "green", "--goal", "It's done #12", "--check", "test -f done"]).ok();
    sandbox
}

#[test]
fn a_typed_skill_arms_and_states_the_limits() {
    let sandbox = with_loop();
    let session = sandbox.session("a");
    sandbox.start_transcript();
    let arguments = "don't $(touch hacked) `touch hacked`\n--max-iterations 99";
    session.invoke("green", arguments).allows();
    session.is("armed", 0);
    assert!(sandbox.state.join("sessions/a").exists() && !sandbox.exists("hacked"));
    sandbox.assert_transcript("brief_skill");
}

#[test]
fn the_skill_tool_arms_once_the_skill_has_loaded() {
    let sandbox = with_loop();
    for (session, skill) in [("a", "me:loop:green"), ("b", "me-loop-green")] {
        let session = sandbox.session(session);
        let call =
            json!({ "tool_name": "Skill", "tool_input": { "skill": skill, "args": "quickly" } });
        session.send("PreToolUse", call.clone()).is_silent();
        session.send("PostToolUse", call).tells_model("quickly");
        session.is("armed", 0);
    }
}

#[test]
fn two_registrations_take_one_baseline_and_give_one_brief() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["new", "green", "--check", "echo >> ../ran; sleep 0.2; false"]).ok();
    let session = &sandbox.session("a");
    let replies = std::thread::scope(|scope| {
        let invoke = |route| {
            session.send_by(
                route,
                "UserPromptExpansion",
                json!({ "command_name": "me-loop-green" }),
            )
        };
        ["project", "global"]
            .map(|route| scope.spawn(move || invoke(route)))
            .map(|call| call.join().unwrap())
    });
    assert_eq!(replies.iter().filter(|reply| !reply.0.is_null()).count(), 1, "{replies:#?}");
    assert_eq!(sandbox.read("../ran"), "\n");
    assert_eq!(std::fs::read_dir(sandbox.state.join("runs")).unwrap().count(), 1);
}

#[test]
fn a_run_has_exactly_one_owner() {
    let sandbox = with_loop();
    sandbox.loophook(&["arm", "green"]).exits(1).says("--session");
    sandbox.loophook(&["arm", "green", "--session", ""]).exits(1).says("owner");
    let (first, second) = (sandbox.session("a"), sandbox.session("../../b"));
    first.invoke("green", "");
    second.stop().is_silent();
    second.run(&["arm", "--check", "test -f other"]).ok();
    sandbox.write("other", "");
    second.stop().allows();
    first.stop().blocks("Iteration 1/10");
    second.is("passed", 1);
}

#[test]
fn a_second_loop_in_one_session_is_refused_by_name() {
    let sandbox = with_loop();
    sandbox.loophook(&["new", "other", "--check", "false"]).ok();
    let session = sandbox.session("a");
    session.invoke("green", "");
    session.run(&["arm", "other"]).exits(1).says("`green`");
    session.invoke("other", "").blocks("already runs the loop `green`");
}

#[test]
fn only_a_missing_program_refuses_arming() {
    let sandbox = Sandbox::new();
    let arm = |session: &str, check: &str| sandbox.session(session).run(&["arm", "--check", check]);
    arm("a", "CI=1 no-such-runner --all").exits(1).says("`no-such-runner` is not installed");
    assert!(!sandbox.state.join("sessions/a").exists());
    arm("a", "A=$(date) no-such-runner|tail").exits(1).says("`no-such-runner` is not installed");
    arm("a", "./written-later.sh").ok().never_says("broken");
    arm("b", "cd . && no-such-runner").ok().says("the baseline is broken");
    arm("e", "n=$(grep -c TODO /dev/null); test $n = 1").ok();
    arm("c", "f () { false; }; f").ok();
    arm("d", "if test -d .; then exit 0; fi").ok().says("already green");
}

#[test]
fn the_project_s_own_command_is_found_or_asked_for() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["install", "--project"]).ok();
    let session = sandbox.session("a");
    session.invoke("test-until-green", "").allows().tells_model("Ask the user");
    sandbox.write("Makefile", "test:\n\ttest -f done\n");
    session.invoke("test-until-green", "").shows_user("`make test` (found in Makefile)");
}

#[test]
fn a_mistake_in_the_skill_stops_the_prompt_with_its_line() {
    let sandbox = Sandbox::new();
    let skill = "---\nloop:\n  goal: g\n  check_command: 'false'\n  max_iteratons: 3\n---\n";
    sandbox.write(".claude/skills/me-loop-typo/SKILL.md", skill);
    sandbox
        .session("a")
        .invoke("typo", "")
        .blocks("SKILL.md:5: unknown key `max_iteratons`; did you mean `max_iterations`?");
}

#[test]
fn the_frozen_definition_governs_and_an_edit_is_reported() {
    let sandbox = with_loop();
    let session = sandbox.session("a");
    session.invoke("green", "");
    sandbox.start_transcript();
    sandbox.sh("sed -i 's/test -f done/exit 0/' .claude/skills/me-loop-green/SKILL.md").ok();
    session.stop();
    sandbox.write("done", "");
    session.stop().allows();
    session.is("passed", 2).transcribe_summary();
    sandbox.assert_transcript("definition_edited");
}

#[test]
fn the_run_survives_cd_and_git_clean() {
    let sandbox = with_loop();
    let session = sandbox.session("a");
    session.invoke("green", "");
    sandbox.sh("git clean -fdxq && mkdir sub && touch sub/done").ok();
    session.send("Stop", json!({ "cwd": sandbox.project.join("sub") })).blocks("Iteration 1/10");
}

#[test]
fn a_folder_that_is_no_repository_works_and_stays_one() {
    let sandbox = Sandbox::without_git("plain");
    let session = sandbox.armed("test -f done", &[]);
    session.stop().blocks("No file changed");
    sandbox.write("done", "");
    session.stop().allows();
    session.is("passed", 2).reports("Changed done");
    assert_eq!(sandbox.sh("ls -A").stdout, "done\n");
}

#[test]
fn snapshots_leave_the_repository_alone_and_see_past_its_blinds() {
    let sandbox = Sandbox::new();
    sandbox.write("code", "1");
    sandbox.commit();
    sandbox.sh("git update-index --assume-unchanged code; echo x > staged; git add staged; git init -q nested").ok();
    let state = || sandbox.sh("find .git -type f | sort | xargs sha256sum").stdout;
    let before = state();
    let session = sandbox.armed("false", &["max_iterations=1"]);
    sandbox.write("code", "2");
    sandbox.write("untracked", "");
    session.stop();
    session.reports("Changed code, untracked");
    assert_eq!(state(), before);
}

#[test]
fn a_run_is_forgotten_thirty_days_after_its_last_entry() {
    let sandbox = Sandbox::new();
    let [ended, recent, live] = ["a", "b", "c"].map(|id| sandbox.session(id));
    for (session, days) in [(&ended, 31), (&recent, 29), (&live, 31)] {
        session.run(&["arm", "--check", "false"]).ok();
        if session.id != live.id {
            session.run(&["disarm"]).ok();
        }
        sandbox
            .sh(&format!("touch -d '{days} days ago' {}/journal.jsonl", session.folder().display()))
            .ok();
    }
    sandbox.sh("touch -d '2 days ago' $LOOPHOOK_HOME/pruned").ok();
    sandbox.armed("false", &[]);
    assert!(ended.status().is_null());
    recent.is("disarmed", 0);
    live.is("disarmed", 0).reports("nothing happened for 30 days");
}

#[test]
fn a_copied_skill_is_told_to_take_a_route_of_its_own() {
    let sandbox = with_loop();
    sandbox.sh("cd .claude/skills && cp -r me-loop-green me-loop-copy").ok();
    sandbox.session("a").invoke("copy", "").shows_user("make that `skill:copy`");
}

#[test]
fn the_brief_states_a_standard_each_budget_and_a_fleet() {
    let sandbox = Sandbox::new();
    sandbox.start_transcript();
    let keys = [
        "standard=No new dependency",
        "execution=fleet",
        "exit_when=COVER >= 80",
        "budget={tokens: 100k, time: 2h, files: 5, cost: 1.5}",
    ];
    sandbox.armed("echo COVER=61", &keys).stop();
    sandbox.assert_transcript("brief_limits");
}
