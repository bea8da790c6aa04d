//! What reaches `loophook/plan`, and what becomes of the branch from one night to the next.

use crate::support::fleet::Fleet;

pub const PLAN: &str = "app/docs/loop-plan.md";

pub fn add_row(fleet: &Fleet, row: &str) {
    fleet.write(PLAN, format!("{}| pending | {row} |\n", fleet.read(PLAN)));
    fleet.within("app", "git commit -qam 'one more'");
}

fn with_packages(row: &str) -> Fleet {
    let fleet = Fleet::new();
    fleet.write("app/.gitignore", "node_modules/\n.env\n");
    fleet.write("app/node_modules/pad/index.js", "pad");
    fleet.write("app/.env", "secret");
    fleet.repo("app", &[row]);
    fleet.ingest().ok();
    fleet
}

#[test]
fn a_task_gets_a_copy_of_the_dependencies_and_commits_none() {
    let work = "cp node_modules/pad/index.js a; echo more >> .env; git add -f .";
    let fleet = with_packages(&format!("A | {work} | `cmp a node_modules/pad/index.js`"));
    fleet.work().ok();
    assert_eq!([fleet.changed("app"), fleet.read("app/.env")], ["a", "secret"]);
}

#[test]
fn no_link_to_the_checkout_is_committed() {
    let link = "ln -s \"$LOOPHOOK_REPO/node_modules\" node_modules";
    let by_set_up = with_packages("A | touch a; git add .; git commit -m mine | `test -f a`");
    by_set_up.configure(&["--setup", link]);
    let own =
        "touch a; ln -s a near; ln -s \"$(cd ~/../my*/app; pwd)/node_modules\" far; git add .";
    for (fleet, changed) in
        [(by_set_up, "a"), (with_packages(&format!("A | {own} | `test -f a`")), "a\nnear")]
    {
        fleet.work().ok();
        assert_eq!(fleet.changed("app"), changed);
        fleet.within("app", "git merge -q loophook/plan && test -f node_modules/pad/index.js");
    }
}

#[test]
fn what_the_check_wrote_stays_out_and_no_file_does_for_its_name() {
    let check = "date > report.txt; test -f a && mkdir -p out && date > out/late";
    let work = "touch a server.log; mkdir fixtures; touch fixtures/access.log; git add .";
    let fleet = Fleet::of(&[&format!("A | {work} | `{check}`")]);
    fleet.work().ok();
    assert_eq!(fleet.changed("app"), "a\nfixtures/access.log\nserver.log");
}

#[test]
fn an_agents_edit_of_the_plan_never_reaches_the_branch_and_the_checkout_stays_clean() {
    let fleet = Fleet::of(&["A | touch a; echo loose >> docs/loop-plan.md | `test -f a`"]);
    let before = fleet.read(PLAN);
    fleet.work().ok();
    assert_eq!(fleet.within("app", "git status --porcelain"), "");
    fleet.within("app", "git merge -q loophook/plan");
    assert_eq!(fleet.read(PLAN), before.replace("pending", "done"));
}

#[test]
fn a_plan_with_uncommitted_rows_is_in_the_way_of_no_merge() {
    let fleet = Fleet::of(&["A | touch a | `test -f a`"]);
    fleet.within("app", "echo '| | B | touch b | `test -f b` |' >> docs/loop-plan.md");
    fleet.work().ok();
    fleet.within("app", "git merge -q loophook/plan && test -f a -a -f b");
}

#[test]
fn the_second_night_sees_the_users_commits_and_the_unmerged_work() {
    for (morning, commits) in [("git merge -q --squash loophook/plan; echo 2 > a;", 1), ("", 3)] {
        let fleet = Fleet::of(&["A | echo 1 > a | `test -f a`"]);
        fleet.work().ok();
        let squash = morning.replace("; echo", "; git commit -qm squash; echo");
        fleet.within("app", &format!("{squash} echo 3 > mine; git add .; git commit -qm mine"));
        add_row(&fleet, "B | cat a mine > b | `grep 3 b`");
        fleet.work().ok();
        assert_eq!(fleet.merged("app").len(), commits);
        fleet.within("app", "git merge -q --ff-only loophook/plan");
        assert_eq!(fleet.read("app/b"), if morning.is_empty() { "1\n3\n" } else { "2\n3\n" });
        assert_eq!(fleet.read(PLAN).matches("| done |").count(), 2);
    }
}

#[test]
fn nothing_is_launched_while_the_users_commits_conflict_with_the_branch() {
    let fleet = Fleet::of(&["A | echo 1 > a | `test -f a`"]);
    fleet.work().ok();
    fleet.within("app", "echo 2 > a; git add a");
    add_row(&fleet, "B | touch b | `test -f b`");
    fleet.work().exits(1).says("conflict with loophook/plan in a");
    assert_eq!(fleet.launches(), ["app:A"]);
    fleet.within("app", "git merge -q -s ours loophook/plan");
    fleet.work().ok();
}

#[test]
fn a_task_that_undoes_a_proven_one_is_sent_back() {
    let undo = "touch b; if [[ $prompt = *undoes\\ A* ]]; then echo 5 > ini; else echo 3 > ini; fi";
    let fleet =
        Fleet::of(&["A | echo 5 > ini | `grep 5 ini`", &format!("B | {undo} | `test -f b` | A")]);
    fleet.work().ok().says("It undoes A");
    assert_eq!(fleet.on_branch("app", "ini"), "5");
    assert_eq!(fleet.standings(), ["app:A proven", "app:B proven"]);
}

#[test]
fn old_tasks_are_checked_once_at_the_end_and_not_at_every_merge() {
    let mut rows = vec!["0 | touch f0 | `echo >> ~/runs; test -f f0`".to_owned()];
    rows.extend((1..12).map(|n| format!("{n} | touch f{n} | `test -f f{n}`")));
    rows.push("12 | mv f0 f12 | `test -f f12`".into());
    let fleet = Fleet::of(&rows.iter().map(String::as_str).collect::<Vec<_>>());
    (0..9).for_each(|n| drop(fleet.dispatch(&n.to_string()).ok()));
    fleet.write(fleet.home.join("runs"), "");
    fleet.work().ok().says("app:0: `echo >> ~/runs; test -f f0` no longer passes");
    assert_eq!(fleet.standings()[..2], ["app:0 needs-review", "app:1 proven"]);
    // A failure is run twice.
    assert_eq!(fleet.read(fleet.home.join("runs")), "\n\n");
}

#[test]
fn a_rejected_task_leaves_the_branch_and_its_dependant_is_checked_again() {
    let work =
        "if [[ $prompt = *Too\\ rude* ]]; then echo hello > a; else echo oi > a; touch rude; fi";
    let fleet = Fleet::of(&[
        &format!("A | {work} | `test -f a`"),
        "B | touch b | `test -f a -a -f b` | A",
        "C | touch c | `test -f c`",
    ]);
    fleet.loophook(&["plan", "reject", "A", "No"]).exits(1).says("only finished work");
    fleet.work().ok();
    fleet.loophook(&["plan", "reject", "app:A", " "]).exits(1).says("the reason is empty");
    fleet.loophook(&["plan", "reject", "app:A", "Too rude"]).ok().says("after it: B");
    assert_eq!((fleet.merged("app"), fleet.changed("app")), (vec!["C".into()], "c".into()));
    assert_eq!(fleet.on_branch("app", "docs/loop-plan.md").matches("| done |").count(), 1);
    assert_eq!(fleet.standings(), ["app:A pending", "app:B pending", "app:C proven"]);

    fleet.work().ok();
    assert_eq!(fleet.launches(), ["app:A", "app:B", "app:C", "app:A"]);
    assert_eq!([fleet.on_branch("app", "a"), fleet.changed("app")], ["hello", "a\nb\nc"]);
}

#[test]
fn work_that_the_user_has_merged_is_rejected_though_its_cell_says_done() {
    let fleet = Fleet::of(&["A | echo 1 >> a | `test -f a`"]);
    fleet.work().ok();
    fleet.within("app", "git merge -q loophook/plan");
    fleet.loophook(&["plan", "reject", "A", "Once more"]).ok().says("stays in your checkout");
    fleet.reply("checker-app", "VERDICT: APPROVE");
    fleet.work().ok();
    assert_eq!(fleet.on_branch("app", "a"), "1\n1");
}

#[test]
fn a_set_up_that_fails_in_the_night_blocks_nothing() {
    let fleet = Fleet::of(&["A | touch a ~/offline | `test -f a`", "B | touch b | `test -f b`"]);
    fleet.configure(&["--setup", "test ! -f ~/offline"]);
    fleet.work().exits(1).says("the set-up command");
    assert_eq!(fleet.standings(), ["app:A pending", "app:B pending"]);
    fleet.sh("rm ~/offline").ok();
    fleet.work().ok();
    assert_eq!(fleet.launches(), ["app:A", "app:B"]);
}

#[test]
fn every_task_must_pass_the_lint_command_however_it_is_given() {
    for flags in [
        ["--lint-command", "test ! -f lint"],
        ["--types-command", "test ! -f lint"],
        ["--set", "checks=[{name: lint, command: test ! -f lint}]"],
        ["--set", "check_command=test ! -f lint"],
    ] {
        let fleet = Fleet::of(&["A | touch a lint | `test -f a`"]);
        fleet.configure(&flags);
        fleet.configure(&["--set", "max_iterations=1"]);
        fleet.dispatch("A").exits(1);
        assert_eq!(fleet.standings(), ["app:A blocked"], "{flags:?}");
    }
}

#[test]
fn a_repository_carries_its_settings_and_flags_win() {
    let fleet = Fleet::new();
    let settings = "\u{feff}Verify-Mode = 'Strict'\r\nsetup = 'touch made'\r\nset = ['timeout=1m']";
    fleet.write("app/loophook.toml", settings);
    fleet.repo("app", &["A | cp made a | `test -f a`"]);
    fleet.ingest().ok();
    fleet.configure(&["--repo", "app"]).says("strict").says("timeout=1m");
    fleet.configure(&["--repo", "app", "--verify-mode", "dev-first"]);
    fleet.work().ok();
    fleet.write("app/loophook.toml", "pr = true");
    fleet.ingest().ok().says("no file can make loophook push");
    assert_ne!(fleet.configure(&["--repo", "app", "--json"]).json()["pr"], true);
    for (text, remedy) in [
        ("lint_comand = 'x'", "did you mean `lint_command`"),
        ("\nsetup = npm ci", "loophook.toml: line 2"),
        ("in_place = 'yes'", "in_place"),
    ] {
        fleet.write("app/loophook.toml", text);
        fleet.ingest().exits(1).says(remedy);
    }
}

#[test]
#[ignore = "needs pytest"]
fn an_editable_install_leads_to_the_worktree() {
    for venv in ["app/.venv", "elsewhere"] {
        let mut fleet = Fleet::new();
        fleet.write("app/pyproject.toml", "[project]\nname = 'ledger'\n");
        fleet.write("app/.gitignore", ".venv/\n");
        fleet.write("app/src/ledger/__init__.py", "def vat(): return 0\n");
        let test = "import ledger\ndef test_vat(): assert ledger.vat() == 20\n";
        fleet.write("app/tests/test_vat.py", test);
        let mend =
            "sed -i s/0/20/ src/ledger/*.py; python -c 'import ledger; print(ledger.vat())' > a";
        let shown = "echo 'def fee(): return 1' >> src/ledger/__init__.py; \
            echo 'def test_fee(): assert ledger.fee() == 1' >> tests/test_vat.py";
        let rows = [("A", mend), ("B", shown)];
        fleet.repo("app", &rows.map(|(id, work)| format!("{id} | {work} | `python -m pytest`")));
        fleet.install_editable(venv, "app/src");
        fleet.ingest().ok();
        fleet.work().ok();
        assert_eq!(fleet.standings(), ["app:A proven", "app:B proven"], "{venv}");
        assert_eq!(fleet.on_branch("app", "a"), "20");
    }
}

#[test]
fn a_report_that_the_agent_made_first_stays_out_and_a_formatted_file_does_not() {
    let check = "test -f a && date +%N > result.xml && date +%N > junit.xml && mkdir -p coverage \
        && date +%N > coverage/index.html && sed -i 's/  */ /' notes.md && sed -i s/1/2/ new.py";
    for pause in ["true", "sleep 0.3"] {
        let work = "touch a; sh check; echo 'a  b' > notes.md; echo x=1 > new.py";
        let fleet = Fleet::new();
        fleet.write("app/check", format!("{pause}; {check}"));
        fleet.repo("app", &[format!("A | {work} | `sh check`")]);
        fleet.ingest().ok();
        fleet.work().ok();
        assert_eq!(fleet.changed("app"), "a\nnew.py\nnotes.md");
    }
}

#[test]
fn a_log_that_is_test_data_is_committed() {
    let work = "mkdir -p tests/data; echo GET > tests/data/access.log";
    let fleet = Fleet::of(&[&format!("A | {work} | `grep -r GET tests`")]);
    fleet.work().ok();
    assert_eq!(fleet.changed("app"), "tests/data/access.log");
}

#[test]
fn a_file_that_the_agent_untracks_leaves_the_branch() {
    let work = "git rm -q --cached local.ini kept; echo 2 > kept; echo local.ini > .gitignore";
    let fleet = Fleet::of(&[&format!("A | {work} | `test -f .gitignore`")]);
    fleet.within("app", "echo 1 | tee local.ini kept; git add .; git commit -qm ini");
    fleet.work().ok();
    assert_eq!(fleet.changed("app"), ".gitignore\nkept\nlocal.ini");
    fleet.within("app", "! git show loophook/plan:local.ini && git show loophook/plan:kept");
}

#[test]
fn in_a_readme_only_the_rows_are_protected() {
    let fleet = Fleet::new();
    let table = "| Status | ID | Task | Acceptance |\n|-|-|-|-|\n\
        | pending | A | sed -i 's/^Old/New/; s/-q/-v/' README.md | `grep -q ^New README.md` |\n";
    fleet.write("app/README.md", format!("Old\n\n{table}"));
    fleet.within("app", "git init -q -b main && git add -A && git commit -q -m start");
    fleet.ingest().ok();
    fleet.work().ok();
    let row = "| pending | B | touch b | `test -f b` |\n";
    fleet.write("app/README.md", format!("Old\n\n{table}{row}"));
    fleet.within("app", "git commit -qam 'one more'");
    fleet.work().ok();
    fleet.within("app", "git merge -q loophook/plan");
    let readme = format!("New\n\n{table}{row}").replace("pending", "done");
    assert_eq!(fleet.read("app/README.md"), readme);
}

#[test]
fn a_new_package_asks_for_a_set_up_at_once() {
    let install = "mkdir -p node_modules/new; touch node_modules/new/index.js";
    let fleet = with_packages(&format!(
        "A | echo {{}} > package.json; {install} | `test -f node_modules/new/index.js`"
    ));
    fleet.work().exits(1).says("--setup 'npm install'");
    fleet.configure(&["--setup", &format!("test -f package.json || exit 0; {install}")]);
    fleet.loophook(&["plan", "answer", "A", "It is set up."]).ok();
    fleet.work().ok();
    assert_eq!(fleet.launches(), ["app:A"]);
}
