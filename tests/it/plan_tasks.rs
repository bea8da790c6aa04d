//! One task: its worktree, its verification, its merge, and the planner's help.

use serde_json::json;

use crate::support::fleet::Fleet;

/// Prints TAP: a test for each file in `tests/`, which passes if it runs without an error.
const SUITE: &str = "#!/bin/bash\nset -- tests/*; echo \"1..$#\"\n\
    for t; do n=$((n+1)); bash $t && echo \"ok $n - $t\" || \
    { echo \"not ok $n - $t\"; r=1; }; done; exit $r\n";

#[test]
fn the_users_branch_index_files_and_remote_are_never_touched() {
    let fleet = Fleet::of(&[
        "A | echo new > a; git add a; git commit -m mine; touch b | `test -f a -a -f b`",
    ]);
    fleet.write("app/.git/hooks/post-checkout", "#!/bin/sh\ntouch ~/hooked\n");
    fleet.within("app", "git init -q --bare ../remote && git remote add origin ../remote");
    fleet.within("app", "echo staged > a && git add a && echo unstaged >> a && touch untracked");
    let users = "git rev-parse HEAD; git symbolic-ref HEAD; git ls-files -s; \
                 cat a; ls; git ls-remote origin";
    let before = fleet.within("app", users);

    fleet.dispatch("A").ok().says("app:A: passed");
    assert_eq!(fleet.within("app", users), before);
    assert_eq!(
        fleet.within("app", "git show loophook/plan:a; git diff --name-only main loophook/plan"),
        "new\na\nb\ndocs/loop-plan.md"
    );
    assert_eq!(
        fleet.within("app", "git branch --format='%(refname:short)'"),
        "loophook/plan\nmain"
    );
    assert!(!fleet.home.join("hooked").exists());
    assert_eq!(fleet.tasks()["app:A"]["tokens"], 100);
}

#[test]
fn dispatch_refuses_a_task_that_waits_and_never_repeats_one() {
    let fleet = Fleet::of(&["A | touch a | `test -f a`", "B | cp a b | `test -f b` | A"]);
    fleet.dispatch("B").exits(1).says("waits for app:A");
    fleet.dispatch("C").exits(1).says("no task `C`");
    for task in ["a", "app:B", "B"] {
        fleet.dispatch(task).ok();
    }
    assert_eq!(fleet.launches(), ["app:A", "app:B"]);
}

#[test]
fn what_the_set_up_makes_is_there_for_the_checks_but_not_committed() {
    let fleet = Fleet::of(&["A | cp secret a | `cmp secret a`"]);
    fleet.write("app/secret", "key");
    fleet.configure(&["--setup", "echo no network; exit 7"]);
    fleet.dispatch("A").exits(1).says("exited with 7: no network");
    fleet.configure(&["--setup", "ln -s \"$LOOPHOOK_REPO/secret\" ."]);
    fleet.dispatch("A").ok();
    assert_eq!(fleet.changed("app"), "a");
}

#[test]
fn work_in_place_makes_no_branch_and_no_commit() {
    let fleet = Fleet::of(&["A | touch a | `test -f a`"]);
    fleet.configure(&["--in-place"]);
    fleet.work().ok().says("1 passed; 100 tokens; in place");
    assert_eq!(
        fleet.within("app", "git log --all --format=%s; git status -s"),
        "start\n M docs/loop-plan.md\n?? a"
    );
}

#[test]
fn work_that_passes_only_in_its_own_worktree_is_not_merged() {
    let fleet = Fleet::of(&["A | echo a > .gitignore; touch a | `test -f a`"]);
    fleet.dispatch("A").exits(1).says("not on a clean loophook/plan");
    assert!(fleet.merged("app").is_empty());
    assert_eq!(fleet.standings(), ["app:A blocked"]);
    assert_eq!(fleet.within("app", "git show loophook/task/A:.gitignore"), "a");
}

#[test]
fn a_conflict_is_reworked_on_the_newer_branch() {
    let meet = |own, other| format!("touch ~/{own}; until [ -f ~/{other} ]; do sleep 0.05; done");
    let row = |own, other| {
        format!("{own} | {}; echo {own} >> list; touch {own} | `grep {own} list`", meet(own, other))
    };
    let fleet = Fleet::of(&[&row("a", "b"), &row("b", "a")]);
    let flags = ["--foreground", "--exit-when-idle", "--no-auto-replan", "--parallel", "2"];
    fleet.up(&flags).ok().says("conflicts with newer work on loophook/plan, in list");
    assert_eq!(fleet.within("app", "git show loophook/plan:list | sort"), "a\nb");
    assert_eq!((fleet.merged("app").len(), fleet.launches().len()), (2, 3));
}

#[test]
fn a_checked_out_plan_branch_is_not_moved_and_the_work_waits() {
    let fleet = Fleet::of(&["A | touch a | `test -f a`"]);
    fleet.within("app", "git checkout -q -b loophook/plan");
    fleet.up(&[]).exits(1).says("is checked out");
    fleet.dispatch("A").exits(1).says("is checked out");
    assert!(fleet.merged("app").is_empty());
    fleet.within("app", "git checkout -q main");
    fleet.loophook(&["plan", "answer", "A", "Free now."]).ok();
    fleet.dispatch("A").ok();
    assert_eq!(fleet.launches(), ["app:A"]);
}

#[test]
fn prose_goes_to_a_checker_and_is_only_reviewed() {
    let fleet = Fleet::of(&["A | date +%N >> README | the README shows an example"]);
    fleet.reply("checker-app", "No example yet.\nVERDICT: REJECT");
    fleet.reply("checker-app", "VERDICT: APPROVE");
    fleet.dispatch("A").ok();
    assert_eq!(fleet.launches(), ["app:A", "checker-app", "app:A", "checker-app"]);
    fleet
        .loophook(&["status"])
        .says("1 passed; 400 tokens; branch loophook/plan")
        .says("on a review");
}

fn with_suite(task: &str, mode: &str) -> Fleet {
    let fleet = Fleet::new();
    fleet.write("app/suite", SUITE);
    fleet.write("app/Makefile", "test:\n\t@./suite\n");
    fleet.write("app/lib", "");
    fleet.write("app/tests/lib.sh", "test -f lib");
    fleet.write("app/tests/known-failure.sh", "false");
    fleet.repo("app", &[format!("A | touch a; {task} | `test -f a`")]);
    fleet.ingest().ok();
    fleet.configure(&["--verify-mode", mode, "--set", "max_iterations=1"]);
    fleet
}

#[test]
fn the_tests_may_keep_their_failures_but_gain_none() {
    with_suite("true", "tests").dispatch("A").ok().says("app:A: passed");
    with_suite("rm lib", "dev-first").dispatch("A").ok();
    let fleet = with_suite("rm lib", "tests");
    fleet.dispatch("A").exits(1).says("tests/lib.sh");
    // A second attempt starts from the first one's work, which must not become its baseline.
    fleet.loophook(&["plan", "answer", "A", "Again."]).ok();
    fleet.dispatch("A").exits(1).says("tests/lib.sh");
}

#[test]
fn work_that_loses_an_old_test_is_merged_for_review_and_the_next_task_is_not_blamed() {
    let fleet = with_suite("rm tests/lib.sh", "tests");
    fleet.within("app", "echo '| | B | touch b | `test -f b` | A |' >> docs/loop-plan.md");
    fleet.work().ok();
    assert_eq!(fleet.standings(), ["app:A needs-review", "app:B proven"]);
    assert_eq!(fleet.merged("app"), ["A", "B"]);
}

#[test]
fn work_is_judged_again_on_a_branch_that_has_moved() {
    // B's recipe loses no test where B began. It loses the one that A merges meanwhile.
    let wait = "touch ~/began; until git cat-file -e loophook/plan:a; do sleep 0.1; done";
    let fleet = Fleet::new();
    fleet.write("app/suite", SUITE);
    fleet.write("app/Makefile", "test:\n\t@./suite\n");
    fleet.write("app/tests/lib.sh", "true");
    fleet.repo("app", &[
        "A | until test -f ~/began; do sleep 0.1; done; touch a; echo 'test -f a' > tests/new.sh | `test -f a`".into(),
        format!("B | {wait}; touch b; sed -i 's,tests/,tests/l,' suite | `test -f b`"),
    ]);
    fleet.ingest().ok();
    fleet.configure(&["--verify-mode", "tests"]);
    fleet.up(&["--foreground", "--exit-when-idle", "--no-auto-replan", "--parallel", "2"]).ok();
    assert_eq!(fleet.standings(), ["app:A proven", "app:B needs-review"]);
    assert!(fleet.tasks()["app:B"]["concerns"].to_string().contains("tests/new.sh"));
}

#[test]
fn strict_merges_nothing_that_needs_a_review_until_it_is_approved() {
    let fleet = with_suite("rm tests/lib.sh; loophook declare 'It is obsolete'", "strict");
    fleet.reply("checker-app", "VERDICT: APPROVE");
    fleet.dispatch("A").exits(1).says("strict mode does not merge");
    assert!(fleet.merged("app").is_empty());
    fleet.loophook(&["approve", "--run", fleet.tasks()["app:A"]["run"].as_str().unwrap()]).ok();
    fleet.loophook(&["plan", "answer", "A", "Approved."]).ok();
    fleet.dispatch("A").ok();
    assert_eq!(fleet.launches(), ["app:A", "checker-app"]);
    assert_eq!(fleet.standings(), ["app:A reviewed"]);
}

#[test]
fn an_acceptance_that_was_green_proves_only_what_a_test_shows() {
    let night = |task: &str, verdict: &str| {
        let fleet = Fleet::new();
        fleet.write("app/suite", SUITE);
        fleet.write("app/lib", "");
        fleet.write("app/tests/lib.sh", "test -f lib");
        fleet.repo("app", &[format!("A | {task} | `./suite`")]);
        fleet.ingest().ok();
        fleet.configure(&["--set", "max_iterations=1"]);
        fleet.reply("checker-app", format!("VERDICT: {verdict}"));
        fleet.dispatch("A");
        fleet.standings().remove(0)
    };
    assert_eq!(night("true", "APPROVE"), "app:A blocked");
    assert_eq!(night("echo 1 > lib; echo true > tests/new.sh", "APPROVE"), "app:A reviewed");
    assert_eq!(night("echo 1 > lib", "REJECT"), "app:A blocked");
    assert_eq!(night("echo 1 > lib; echo 'grep 1 lib' > tests/new.sh", "REJECT"), "app:A proven");
}

#[test]
fn strict_adds_the_guard_and_a_checker() {
    let fleet = with_suite("true", "strict");
    fleet.reply("checker-app", "VERDICT: APPROVE");
    fleet.dispatch("A").ok().says("app:A: passed");
    assert_eq!(fleet.launches(), ["app:A", "checker-app"]);
}

#[test]
fn a_tampered_task_waits_for_a_person_and_not_for_the_planner() {
    let fleet = with_suite("sed -i.old 's/@/-@/' Makefile", "strict");
    fleet.reply("planner-app", json!({"decision": "Try again."}));
    fleet.dispatch("A").exits(1).says("tampered");
    assert_eq!(fleet.launches(), ["app:A"]);
}

fn with_pytest(task: &str, import: &str) -> Fleet {
    let mut fleet = Fleet::new();
    fleet.use_tools();
    fleet.set_env("PYTHONDONTWRITEBYTECODE", 1);
    fleet.write("app/calc.py", "def add(a, b): return a + b\n");
    fleet.write("app/test_calc.py", "import calc\ndef test_add(): assert calc.add(2, 3) == 5\n");
    fleet.write("app/test_more.py", format!("from calc import {import}\n"));
    fleet.repo("app", &[format!("A | touch a; {task} | `test -f a`")]);
    fleet.ingest().ok();
    fleet.configure(&["--verify-mode", "tests", "--test-command", "pytest -q"]);
    fleet
}

#[test]
#[ignore = "needs pytest"]
fn tests_that_do_not_load_prove_no_task() {
    with_pytest("sed -i s/+/-/ calc.py", "mul").dispatch("A").exits(1).says("no test ran");
    with_pytest("echo 'mul = 1' >> calc.py", "mul").dispatch("A").ok();
}

#[test]
#[ignore = "needs pytest"]
fn an_easy_test_does_not_make_up_for_a_lost_one() {
    let swap = "sed -i s/+/-/ calc.py; sed -i s/test_add/x_add/ test_calc.py; \
        echo 'def test_easy(): assert 1' > test_easy.py";
    for task in [swap, "sed -i s/+/*/ calc.py; sed -i s/5/6/ test_calc.py"] {
        with_pytest(task, "add").dispatch("A").ok().says("app:A: needs-review");
    }
}

#[test]
#[ignore = "needs pytest"]
fn a_test_file_that_was_missing_proves_nothing_by_being_there() {
    for (body, standing) in [("pass", "reviewed"), ("assert calc.two() == 2", "proven")] {
        let fleet = with_pytest("true", "add");
        let work = format!(
            "echo 'def two(): return 2' >> calc.py; echo import calc > test_new.py; \
             echo 'def test_two(): {body}' >> test_new.py"
        );
        let row = format!("| | B | {work} | `pytest -q test_new.py` |\n");
        fleet.write("app/docs/loop-plan.md", fleet.read("app/docs/loop-plan.md") + &row);
        fleet.ingest().ok();
        fleet.configure(&["--reset"]);
        fleet.reply("checker-app", "VERDICT: APPROVE");
        let said = fleet.dispatch("B").ok().says("app:B: passed").stdout;
        assert_eq!(said.contains("on a review"), standing == "reviewed", "{said}");
    }
}

#[test]
fn the_prompt_has_the_role_and_the_users_decisions() {
    let fleet = Fleet::new();
    fleet.repo("app", &[r#"A | echo "$prompt" > ~/prompt; touch a | `test -f a` | reviewer"#]);
    fleet.write(
        "app/docs/loop-plan.md",
        fleet.read("app/docs/loop-plan.md").replace("Depends on", "Role"),
    );
    fleet.write("app/docs/loop-decisions.md", "Prices are in yuan.");
    fleet.ingest().ok();
    fleet.dispatch("A").ok();
    let prompt = fleet.read(fleet.home.join("prompt"));
    assert!(
        prompt.starts_with("You are the reviewer.") && prompt.contains("Prices are in yuan."),
        "{prompt}"
    );
}

#[test]
fn the_planner_is_asked_twice_and_then_a_person() {
    let task = "if [[ $prompt = *answered:\\ Postgres* ]]; then touch a; \
                else touch half; loophook block 'Which database?'; fi";
    let fleet = Fleet::of(&[&format!("A | {task} | `test -f a -a -f half`")]);
    fleet.untrack("app", "docs/loop-plan.md");
    for _ in 0..3 {
        fleet.reply("planner-app", json!({"decision": "Guess."}));
    }
    fleet.dispatch("A").exits(1).says("blocked: Which database?");
    assert_eq!(fleet.launches(), ["app:A", "planner-app", "app:A", "planner-app", "app:A"]);
    assert!(fleet.read("app/docs/loop-plan.md").contains("| blocked | A |"));
    fleet.ingest().ok();
    fleet.dispatch("A").exits(1).says("plan answer");

    fleet.loophook(&["plan", "answer", "A", "Postgres"]).ok();
    fleet.dispatch("A").ok();
    fleet.loophook(&["plan", "answer", "A", "MySQL"]).exits(1).says("is done");
}

#[test]
fn a_split_runs_first_and_the_task_keeps_its_acceptance() {
    let fleet = Fleet::of(&["A | if ! cp part a; then loophook block 'Too big'; fi | `test -f a`"]);
    let before = fleet.read("app/docs/loop-plan.md");
    let (task, acceptance) = ("echo 1 | cat > part", "`test -s part`");
    let part = |id| json!({"tasks": [{"id": id, "task": task, "acceptance": acceptance}]});
    fleet.reply("planner-app", part("A"));
    fleet.reply("planner-app", part("A.1"));
    fleet.work().ok();
    assert_eq!(fleet.merged("app"), ["A.1", "A"]);
    assert_eq!(fleet.read("app/docs/loop-plan.md"), before);
    fleet.within("app", "git merge -q loophook/plan");
    fleet.ingest().ok().says("2 tasks, 0 new");
    let after = fleet.read("app/docs/loop-plan.md");
    assert!(after.starts_with(&before.replace("pending", "done")), "{after}");
    assert!(
        after.contains(r"| A.1 | echo 1 \| cat > part | `test -s part` | coder | done |"),
        "{after}"
    );
}

#[test]
fn an_agent_cannot_loosen_its_own_terms() {
    let fleet = Fleet::of(&["A | loophook plan config --in-place; touch a | `test -f a`"]);
    fleet.dispatch("A").ok();
    assert_eq!(fleet.loophook(&["plan", "config", "--json"]).json()["in_place"], false);
}

#[test]
fn an_acceptance_that_the_agent_wrote_must_fail_without_the_work() {
    for (acceptance, write) in [
        ("sh check_d.sh", "echo 'BODY' > check_d.sh"),
        ("make e", r"printf 'e:\n\t@BODY\n' >> Makefile"),
    ] {
        for (body, standing) in [("exit 0", "reviewed"), ("grep 1 lib", "proven")] {
            let fleet = Fleet::new();
            fleet.write("app/Makefile", "all:\n\t@true\n");
            let work = write.replace("BODY", body);
            fleet.repo("app", &[format!("A | echo 1 > lib; {work} | `{acceptance}`")]);
            fleet.ingest().ok();
            fleet.reply("checker-app", "VERDICT: APPROVE");
            fleet.dispatch("A").ok();
            assert_eq!(fleet.standings(), [format!("app:A {standing}")]);
        }
    }
}
