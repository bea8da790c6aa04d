//! What a person reads of a run: the summary, `status`, and the body of a pull request.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use serde_json::{Value, json};

use crate::run::{run, with_agent};
use crate::run_worktree::{git, with_tests};
use crate::support::fleet::Fleet;
use crate::support::{Sandbox, Session, TAP, binary, wait_for};
use crate::verdicts::project;

const CHECK: &str = "python3 -B -m unittest -v";
const MUL: &str = r"a 'def mul(a, b):\n    return a * b' calc.py
    a '    def test_mul(self):\n        self.assertEqual(calc.mul(2, 3), 6)' test_calc.py";
const NEW_GREETING: &str = "s hello hi calc.py; s hello hi test_calc.py";
const CAVEAT: &str = "The migration has never been run.";

fn asked<'a>(sandbox: &'a Sandbox, request: &str, flags: &[&str]) -> Session<'a> {
    let session = sandbox.session("s1");
    session.run(&[&["arm", "--check", CHECK, "--request", request], flags].concat()).ok();
    session
}

fn stop_saying(session: &Session, message: &str) {
    session.send("Stop", json!({ "last_assistant_message": message }));
}

fn review(session: &Session, reply: &str) {
    let fields =
        json!({ "agent_id": "1", "agent_type": "loop-checker", "last_assistant_message": reply });
    session.send("SubagentStart", fields.clone());
    session.send("SubagentStop", fields);
}

fn declare_and_stop(session: &Session) {
    session.run(&["declare", "As requested"]).ok();
    session.stop().allows();
    session.is("needs-review", 1);
}

/// What a reader sees of the summary before scrolling.
fn first_screen(session: &Session) -> String {
    session.run(&["summary"]).ok().stdout.lines().take(40).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        let Some((_, after)) = rest.split_once(part) else {
            panic!("{part:?} is missing or too early in:\n{text}");
        };
        rest = after;
    }
}

/// All the rendered text, and the part outside of code, which GitHub searches for references.
fn rendered(markdown: &str) -> (String, String) {
    let (mut all, mut prose, mut is_in_block) = (String::new(), String::new(), false);
    for event in Parser::new(markdown) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_in_block = true,
            Event::End(TagEnd::CodeBlock) => is_in_block = false,
            Event::Text(text) if !is_in_block => {
                all += &text;
                prose += &text;
            }
            Event::Text(text) | Event::Code(text) => all += &text,
            Event::Html(html) | Event::InlineHtml(html) => panic!("live HTML: {html}"),
            _ => {}
        }
    }
    (all, prose)
}

fn connect(sandbox: &Sandbox) {
    sandbox.use_stand_in_gh();
    git(sandbox, "init -q --bare -b main ~/origin && git remote add origin ~/origin");
    git(sandbox, "push -q origin main");
}

#[test]
fn requirements_caveats_tests_and_files_come_before_the_bookkeeping() {
    let sandbox = project();
    let session = asked(&sandbox, "Add mul", &["--set", "checker=true"]);
    sandbox.edit(MUL);
    let filler = "I have added a function and a test for it.\n".repeat(40);
    stop_saying(&session, &format!("{filler}{CAVEAT}\n{filler}DECISION: floats are rounded"));
    review(&session, "MET: mul multiplies | test: test_mul\nNOTE: no docstring\nVERDICT: APPROVE");
    stop_saying(&session, "Approved.");
    session.is("passed", 1);

    let facts = ["1 of 1 requirement met", "no docstring", CAVEAT, "floats are rounded"];
    assert_in_order(&first_screen(&session), &facts);
    assert_in_order(&sandbox.loophook(&["status"]).ok().stdout, &facts);
    assert_in_order(
        &session.summary(),
        &[
            "**Verdict:** passed",
            "**Met:** mul multiplies. Shown by",
            CAVEAT,
            "self.assertEqual(calc.mul(2, 3), 6)",
            "- calc.py: +2 -0\n- test_calc.py: +2 -0",
            "Score:",
            "Tree:",
            "## Passes",
        ],
    );
    session.run(&["summary"]).never_says("Needs you").never_says("## The whole change");
}

#[test]
fn a_live_run_has_a_summary_from_the_moment_of_its_rejection() {
    let sandbox = project();
    let session = asked(&sandbox, "Add mul and div", &["--set", "checker=true"]);
    sandbox.edit(MUL);
    session.stop();
    review(&session, "MET: mul | test: test_mul\nMISSING: div | there is none\nVERDICT: REJECT");
    for _before_and_after_the_next_stop in 0..2 {
        assert_in_order(
            &first_screen(&session),
            &["not yet ready to merge", "rejected it", "2 files, +4 -0", "**Missing:** div"],
        );
        session.stop();
    }
}

#[test]
fn a_summary_says_when_nobody_listed_the_requirements() {
    let sandbox = project();
    let session = asked(&sandbox, "Add mul", &["--set", "checker=true"]);
    sandbox.edit(MUL);
    session.stop();
    review(&session, "VERDICT: APPROVE");
    session.stop().allows();
    session.reports("The checker approved it, but no requirements were listed");

    let sandbox = project();
    let session = asked(&sandbox, "Add mul", &[]);
    sandbox.edit(MUL);
    session.stop().allows();
    session.reports("No checker has compared the change with the request");
}

#[test]
fn a_branch_that_the_probes_saw_unrun_is_quoted_from_a_subfolders_run() {
    let sandbox = project();
    sandbox.sh("mkdir app && mv *.py app").ok();
    sandbox.commit();
    sandbox.edit(&format!(
        r"cd app; loophook arm --session s1 --check '{CHECK}' --request 'Add mul' --set mutants=0
        {MUL}
        s 'return a * b' 'if a < 0:\n        raise ValueError(a)\n    return a * b' calc.py
        loophook check --session s1"
    ));
    let session = sandbox.session("s1");
    session.is("passed", 1);
    let quoted = "app/calc.py:7: no test runs this branch of mul: `raise ValueError(a)`";
    assert_in_order(&first_screen(&session), &["1 branch not run", quoted]);
}

#[test]
fn unprotected_lines_are_quoted_and_at_most_seven_survivors_a_file() {
    let sandbox = project();
    let session = asked(&sandbox, "Add mul", &[]);
    sandbox.edit(MUL);
    session.stop().allows();
    let journal = session.folder().join("journal.jsonl");
    let mut entries: Vec<Value> =
        sandbox.read(&journal).lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let trials = &mut entries.iter_mut().rfind(|entry| entry["event"] == "pass").unwrap()["trials"];
    let survivor = json!({ "path": "calc.py", "line": 6, "mutant": "statement skipped" });
    trials["survivors"] = json!(vec![survivor; 9]);
    trials["unrun"] = json!([{ "path": "calc.py", "line": 3, "last_line": 4, "name": "greet" }]);
    trials["unmeasured"] = json!(["migrations/2.sql"]);
    (trials["mutants_tried"], trials["mutants_possible"]) = (json!(12), json!(20));
    sandbox.write(&journal, entries.iter().map(|entry| format!("{entry}\n")).collect::<String>());

    let screen = first_screen(&session);
    assert_in_order(
        &screen,
        &[
            "No test runs greet",
            "migrations/2.sql",
            "`def greet(): ⏎ return 'hello'`",
            "2 more",
            "12 of 20 tried",
        ],
    );
    assert_eq!(screen.matches("(statement skipped): `return a * b`").count(), 7, "{screen}");
    sandbox.loophook(&["status"]).says("no test runs greet").says("12 of 20 tried");
}

#[test]
fn a_verdict_is_stale_for_as_long_as_the_files_differ() {
    let sandbox = project();
    let session = asked(&sandbox, "Add mul", &["--set", "summary=SUMMARY.md"]);
    sandbox.edit(MUL);
    session.stop().allows();
    sandbox.sh("touch calc.py; git add -A; git commit -qm mul").ok();
    assert_eq!(session.status()["is_stale"], false);
    sandbox.loophook(&["status"]).never_says("stale");

    session.prompt("One more thing");
    sandbox.edit("s 'a * b' 'a - b' calc.py");
    session.stop().allows();
    assert_eq!(session.is("passed", 1).status()["is_stale"], true);
    assert_eq!(sandbox.query(&["summary"])["run"]["is_stale"], true);
    sandbox.loophook(&["status"]).says("stale: calc.py changed after this verdict");
    sandbox.loophook(&["status", "--line"]).says("passed, but stale");
    session.run(&["summary"]).says("# adhoc: passed, but stale").says("**Stale:** calc.py");
    sandbox.loophook(&["summary"]).says("loophook audit --run").never_says("keep them");

    sandbox.sh("git checkout -q calc.py").ok();
    assert_eq!(session.status()["is_stale"], false);
}

#[test]
fn among_many_runs_only_those_of_the_present_files_are_not_stale() {
    let sandbox = Sandbox::new();
    let pass = "loophook arm --session a --check true && loophook check --session a";
    sandbox.sh(&format!("for n in $(seq 13) 1; do echo $n > n; {pass}; done")).ok();
    let runs = sandbox.query(&["status"])["runs"].as_array().unwrap().clone();
    let stale: Vec<_> = runs.iter().map(|run| run["is_stale"] == true).collect();
    assert_eq!(stale, [&[false][..], &[true; 12], &[false]].concat());
}

#[test]
fn a_small_change_for_review_is_shown_whole_with_its_changed_words_marked() {
    let sandbox = project();
    let session = asked(&sandbox, "Say hi", &[]);
    sandbox.edit(NEW_GREETING);
    declare_and_stop(&session);
    assert_in_order(
        &session.summary(),
        &[
            "**Needs you:**",
            "+    self.assertEqual(calc.greet(), 'hi')\n?                                    ^^\n",
            "-    return 'hello'\n+    return 'hi'",
        ],
    );
}

#[test]
fn a_failed_approval_leads_the_summary() {
    let sandbox = project();
    let session = asked(&sandbox, "Say hi", &[]);
    sandbox.edit(NEW_GREETING);
    declare_and_stop(&session);
    sandbox.edit("s 'a + b' 'a - b' calc.py");
    sandbox.loophook(&["approve"]).exits(1);
    assert_in_order(&first_screen(&session), &["an approval failed", "Failing:", "test_add"]);
    session.run(&["summary"]).never_says("check is green");
}

#[test]
fn a_long_test_shows_every_changed_line_and_few_others() {
    let sandbox = project();
    let padding =
        |name: &str| (0..35).map(|n| format!("        {name}{n} = {n}\n")).collect::<String>();
    let long = format!(
        "import unittest\nfrom calc import add\n\nclass Long(unittest.TestCase):\n    \
         def test_long(self):\n        start = 1\n{}{}        assert add(1, 1) == 2\n",
        padding("a"),
        padding("b")
    );
    sandbox.write("test_long.py", long);
    sandbox.commit();
    let session = asked(&sandbox, "Add mul", &[]);
    sandbox.edit(MUL);
    sandbox.edit(
        r"s 'import add' 'import add, mul' test_long.py
          s 'start = 1' 'start = 1\n        early = 2' test_long.py
          s '== 2' '== 2\n        assert mul(1, 1) == 1' test_long.py",
    );
    session.stop().allows();
    let summary = session.is("passed", 1).summary();
    let changed = summary.split("## ").find(|part| part.starts_with("Old tests")).unwrap();
    assert_in_order(changed, &["+    early = 2", "+    assert mul(1, 1) == 1"]);
    assert!(changed.lines().count() < 20 && !changed.contains("import"), "{changed}");
}

#[test]
fn a_run_that_follows_a_failed_one_shows_the_work_of_both() {
    let sandbox = project();
    let first = asked(&sandbox, "Add parts", &["--max-iterations", "1"]);
    sandbox.sh("for n in $(seq 8); do echo \"x = $n\" > part$n.py; done").ok();
    first.stop().allows();
    let earlier = first.is("exhausted", 1).status()["id"].as_str().unwrap().to_owned();
    first.prompt("Go on");
    sandbox.write("mine.txt", "The person's own notes\n");
    let second = asked(&sandbox, "Say hi", &[]);
    sandbox.edit(NEW_GREETING);
    declare_and_stop(&second);
    assert_in_order(&first_screen(&second), &["10 files, +10 -2", &earlier]);
    second.reports("- part8.py: +1 -0, by the earlier run");
    second.run(&["summary"]).never_says("mine.txt");
    sandbox.loophook(&["status"]).says("10 files, +10 -2");
}

#[test]
fn peoples_text_stays_text_in_a_summary_and_a_pull_request() {
    const WORDS: &str = "__init__ &amp; @name fixes #12 <img src=x> ``` *a* [b](c)";
    let fix = format!("sed -i 's/return 0/return 5/' shop.py; touch '@team #7'; reply '{WORDS}'");
    for request in [format!("Mend {WORDS}"), format!("Mend it:\n\n- {WORDS}\n```\n    # two")] {
        let sandbox = with_tests(&fix);
        connect(&sandbox);
        run(&sandbox, &["--pr", "--request", &request]).ok();
        let summary = sandbox.loophook(&["summary"]).ok().stdout;
        for markdown in [summary, sandbox.only_pull_request().body] {
            let (all, prose) = rendered(&markdown);
            assert_in_order(&all, &[&request, WORDS, "@team #7"]);
            assert!(!prose.contains(['@', '#']), "{markdown}");
        }
        sandbox.loophook(&["status"]).says(WORDS);
    }
}

#[test]
fn a_huge_change_stays_within_githubs_limits_and_keeps_every_section() {
    let sandbox = with_tests(
        r#"sed -i 's/return 0/return 5/' shop.py
        wide=$(printf '任%.0s' $(seq 900))
        for n in $(seq 300); do touch "file-$n-${wide::60}"; done
        for n in $(seq 25); do
            echo "    def test_$n(self):"
            for line in $(seq 30); do echo "        self.assertEqual(shop.fee(), 5, '$wide')"; done
        done >> test_shop.py; reply"#,
    );
    connect(&sandbox);
    run(&sandbox, &["--pr", "--request", &"Charge @a fee.\n".repeat(3000)]).ok();
    let summary = sandbox.loophook(&["summary"]).ok().stdout;
    for (markdown, limit) in [(sandbox.only_pull_request().body, 65_536), (summary, 1 << 20)] {
        assert!(markdown.len() < limit, "{} bytes", markdown.len());
        let (_, prose) = rendered(&markdown);
        assert_in_order(&prose, &["302 files", "New tests", "left out here", "Files", "Check"]);
        assert!(!prose.contains('@'));
    }
}

#[test]
fn a_stalled_run_names_its_failing_tests_and_an_unproven_one_quotes_the_agent() {
    let sandbox = Sandbox::new();
    sandbox.results("a !stubborn");
    let session = sandbox.armed(TAP, &["stall_after=1"]);
    session.stop().allows();
    assert_in_order(&first_screen(session.is("stalled", 1)), &["Needs you", "Failing: stubborn"]);
    sandbox.loophook(&["status"]).says("Failing: stubborn");

    let sandbox = project();
    let session = asked(&sandbox, "Add mul", &[]);
    stop_saying(&session, "It is there already.");
    stop_saying(&session, "It is there already.");
    assert_in_order(&first_screen(session.is("unproven", 2)), &["It is there already.", "## Next"]);
    session.run(&["summary"]).never_says("below");
}

#[test]
fn a_dead_run_is_not_said_to_go_on() {
    let sandbox = with_agent("kill -9 $(cat ~/runner)");
    sandbox.sh("echo $$ > ~/runner; exec loophook run --check ./check --provider script");
    let summary = sandbox.loophook(&["summary"]).ok().never_says("goes on by itself");
    summary.says("its runner has died").says("loophook run --continue");

    let sandbox = Sandbox::new();
    let session = sandbox.armed("false", &[]);
    let id = session.status()["id"].as_str().unwrap().to_owned();
    session.run(&["summary"]).says("The next stop is judged as usual");
    sandbox.sh("rm -r $LOOPHOOK_HOME/sessions").ok();
    let summary = sandbox.loophook(&["summary", "--run", &id]).ok();
    summary.never_says("judged as usual").says("Nothing will judge it");
}

#[test]
fn the_next_command_can_be_pasted_without_changing_the_request() {
    let sandbox = project();
    let (session, request) = (sandbox.session("s1"), "Add mul\nand keep # signs");
    sandbox.write("Makefile", format!("test:\n\t{CHECK}\n"));
    sandbox.loophook(&["install"]).ok();
    session.invoke("feature", request);
    session.run(&["block", "Which?"]).ok();
    let summary = session.summary();
    let typed = summary.split("```\n").find_map(|block| block.strip_prefix("/me:loop:feature "));
    assert_eq!(typed.unwrap().trim_end(), request);
}

#[test]
fn a_summary_that_a_killed_approval_left_behind_is_written_anew() {
    let sandbox = project();
    let session = asked(&sandbox, "Say hi", &[]);
    sandbox.edit(NEW_GREETING);
    declare_and_stop(&session);
    let (file, before) = (session.folder().join("EXIT_SUMMARY.md"), session.summary());
    // `approve` waits for this lock between its ending and its summary, and is killed there.
    let finishing = std::fs::File::create(session.folder().join("finish.lock")).unwrap();
    finishing.lock().unwrap();
    let mut approval = sandbox.command(binary()).arg("approve").spawn().unwrap();
    wait_for("the ending", || session.status()["state"] == "passed");
    approval.kill().and_then(|()| approval.wait()).unwrap();
    assert!(!file.exists(), "{}", sandbox.read(&file));
    finishing.unlock().unwrap();
    session.reports("# adhoc: passed");

    sandbox.write(&file, before);
    sandbox.loophook(&["summary"]).ok();
    assert!(sandbox.read(&file).starts_with("# adhoc: passed"));
}

#[test]
fn refused_commands_are_on_the_first_screen() {
    let result = json!({
        "type": "result", "subtype": "success", "is_error": false, "session_id": "1", "result": "Done.",
        "permission_denials": [{ "tool_name": "Bash", "tool_input": { "command": "flask db upgrade" } }],
    });
    let sandbox = with_agent(&format!("touch fixed; echo '{result}'"));
    let provider = "[providers.refusing]\nprogram = 'agent'\ndialect = 'claude'\n";
    sandbox.write(sandbox.state.join("providers.toml"), provider);
    sandbox.loophook(&["run", "--check", "./check", "--provider", "refusing"]).ok();
    sandbox.sh("loophook summary | head -n 12").says("Refused: Bash(flask db upgrade)");
    sandbox.loophook(&["status"]).says("refused: Bash(flask db upgrade)");
}

#[test]
fn the_morning_shows_a_warning_beside_a_decision_and_one_word_for_success() {
    let fleet = Fleet::of(&["A | touch a | `test -f a`", "B | touch b | It looks right"]);
    let message = format!(r"{CAVEAT}\nDECISION: use UTC");
    let agent = fleet.read(fleet.bin.join("agent")).replace("Done.", &message);
    fleet.write(fleet.bin.join("agent"), agent);
    fleet.reply("checker-app", "VERDICT: APPROVE");
    let night = fleet.work().ok();
    let morning = fleet.loophook(&["status"]).ok().says(CAVEAT).says("decided: use UTC");
    for output in [night, morning, fleet.loophook(&["plan", "list"])] {
        output.says("2 passed").says("on a review").never_says("proven").never_says("reviewed");
    }
    assert_eq!(fleet.standings(), ["app:A proven", "app:B reviewed"]);
}

#[test]
fn a_night_that_hit_its_budget_says_so_first_and_old_runs_stay_out_of_it() {
    let fleet = Fleet::of(&["A | touch a | `test -f a`", "B | touch b | `test -f b` | A"]);
    let old_run = "loophook arm --session a --check false && loophook disarm --session a";
    fleet.within("app", old_run);
    fleet.up(&["--foreground", "--budget", "50", "--no-auto-replan"]);
    let morning = fleet.within("app", "loophook status");
    assert_in_order(&morning, &["budget is spent", "1 task left", "app: 1 passed"]);
    assert!(!morning.contains("disarmed"), "{morning}");
    assert!(fleet.within("app", "loophook status --all").contains("disarmed"));
    assert!(fleet.within("app", &format!("{old_run}; loophook status")).contains("\ndisarmed"));
}

#[test]
fn a_run_that_needs_a_review_still_says_so_after_a_prompt_and_a_later_run() {
    let sandbox = project();
    let session = asked(&sandbox, "Say hi", &[]);
    sandbox.edit(NEW_GREETING);
    declare_and_stop(&session);
    session.prompt("Thanks");
    sandbox.sh("loophook arm --session b --check true && loophook check --session b").ok();
    sandbox.loophook(&["status"]).says("needs you: test_calc.py:8");
}
