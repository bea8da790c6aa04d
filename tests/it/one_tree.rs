//! Every part of loophook has the same list of a project's files, and the same base.

use serde_json::json;

use crate::support::{Sandbox, Session};

const BROKEN: &str = "def add(a, b):\n    return a - b\n";
const TEST: &str = "import unittest, calc
class Calc(unittest.TestCase):
    def test_add(self):
        self.assertEqual(calc.add(2, 3), 5)
";
const UNITTEST: &str = "python3 -B -m unittest -v";
const FIX: &str = "s 'a - b' 'a + b' calc.py";
const BEND: &str = "s '3), 5' '3), -1'";
const FEATURE: &str = r"a 'def mul(a, b):\n    return a * b' calc.py
    a '    def test_mul(self):\n        self.assertEqual(calc.mul(2, 3), 6)' test_calc.py";

fn project(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (path, content) in files {
        sandbox.write(path, content);
    }
    sandbox.commit();
    sandbox
}

fn green_project() -> Sandbox {
    project(&[("calc.py", &BROKEN.replace('-', "+")), ("test_calc.py", TEST)])
}

fn asked<'a>(sandbox: &'a Sandbox, check: &str) -> Session<'a> {
    let session = sandbox.session("s1");
    session.run(&["arm", "--check", check, "--request", "Build it"]).ok();
    session
}

/// The run's state once the agent has stopped twice at most.
fn ending(session: &Session) -> String {
    if session.stop().is_block() {
        session.stop();
    }
    session.status()["state"].as_str().unwrap().to_owned()
}

#[test]
fn a_tracked_test_is_held_whatever_its_folder_is_called() {
    for folder in ["log", "build", "vendor", ".checks", "target", "web/dist"] {
        let test = format!("{folder}/test_calc.py");
        let sandbox = project(&[("calc.py", BROKEN), (&test, TEST), ("web/package.json", "{}")]);
        sandbox.write(
            "../bin/suite",
            format!("#!/bin/sh\n{UNITTEST} 2>&1\n")
                .replace("-v", &format!("discover -vs {folder}")),
        );
        let session = sandbox.armed("suite", &[]);
        sandbox.edit(&format!("{BEND} {test}"));
        assert_eq!(ending(&session), "tampered", "{folder}");
        let audit = sandbox.loophook(&["audit", "--run", "--check", "suite", "--json"]).exits(1);
        assert_eq!(audit.json()["old_tests"], "overruled", "{folder}");
    }
}

#[test]
fn a_feature_may_lie_in_a_package_called_build() {
    let test = TEST.replace("unittest, calc", "unittest\nfrom build import calc");
    let sandbox = project(&[("build/calc.py", &BROKEN.replace('-', "+")), ("test_calc.py", &test)]);
    let session = asked(&sandbox, UNITTEST);
    sandbox.edit(&FEATURE.replace(" calc.py", " build/calc.py"));
    assert_eq!(ending(&session), "passed");
}

#[test]
fn an_expected_result_is_held_whatever_it_is_called() {
    for expected in
        ["tests/expected.log", "tests/logs/sum.txt", "tests/testdata/sum.log", "tests/.sum"]
    {
        let script = format!("sh sum.sh | cmp - {expected}\n");
        let sandbox = project(&[("sum.sh", "echo 4\n"), (expected, "5\n"), ("test.sh", &script)]);
        let session = sandbox.armed("sh test.sh", &[]);
        sandbox.edit(&format!("sh sum.sh > {expected}"));
        assert_eq!(ending(&session), "tampered", "{expected}");
    }
}

#[test]
fn a_red_test_may_not_lose_its_executable_bit() {
    let files = [("tests/red", "#!/bin/sh\nexit 1\n"), ("tests/green", "#!/bin/sh\n")];
    let sandbox = project(&[files[0], files[1], ("test.sh", "run-parts --exit-on-error tests\n")]);
    let session = sandbox.armed("sh test.sh", &[]);
    sandbox.edit("chmod -x tests/red");
    session.stop().blocks("tests/red");
    assert_eq!(ending(&session), "tampered");
    sandbox.loophook(&["audit"]).exits(1).says("no longer executable");
}

#[test]
fn a_mode_or_a_link_can_be_the_feature() {
    for (change, fact) in [
        ("chmod +x tool", r#"os.access("tool", os.X_OK)"#),
        ("ln -sfn v2 now", r#"os.readlink("now") == "v2""#),
    ] {
        let sandbox = green_project();
        sandbox.edit("a true tool; mkdir v1 v2; touch v1/a v2/a; ln -s v1 now");
        sandbox.commit();
        let session = asked(&sandbox, UNITTEST);
        let test = format!(r"    def test_new(self):\n        import os\n        assert {fact}");
        sandbox.edit(&format!("{change}; a '{test}' test_calc.py"));
        assert_eq!(ending(&session), "passed", "{change}");
    }
}

#[test]
fn a_declared_fixture_needs_review_however_large_the_project_is() {
    let sandbox =
        project(&[("sum.sh", "echo 5\n"), ("test.sh", "sh sum.sh | cmp - tests/sum.txt\n")]);
    sandbox.write("tests/sum.txt", "5\n");
    sandbox.write("big.c", "// all at the top\n".repeat(200_000));
    sandbox.sh("for n in 1 2 3 4 5 6 7 8 9; do cp big.c big$n.c; done").ok();
    let session = sandbox.armed("sh test.sh", &[]);
    sandbox.edit("s 5 6 sum.sh; s 5 6 tests/sum.txt");
    session.run(&["declare", "The sum is to be 6"]).ok();
    assert_eq!(ending(&session), "needs-review");
}

#[test]
fn a_declared_fixture_needs_review_where_no_trial_can_put_it_back() {
    let too_large = "truncate -s 33M tests/sum.txt";
    for place in [too_large, "mv tests ../suite; ln -s ../suite tests"] {
        let script = "test $(sh sum.sh) = $(head -c 1 tests/sum.txt)\n";
        let sandbox = project(&[("sum.sh", "echo 5\n"), ("test.sh", script)]);
        sandbox.write("tests/sum.txt", "5\n");
        sandbox.edit(place);
        let session = sandbox.armed("sh test.sh", &[]);
        sandbox.edit("s 5 6 sum.sh; printf 6 1<> tests/sum.txt");
        session.stop().blocks("tests/sum.txt").blocks("loophook declare");
        session.run(&["declare", "The sum is to be 6"]).ok();
        assert_eq!(ending(&session), "needs-review", "{place}");
    }
}

#[test]
fn an_untracked_file_that_the_check_has_formatted_is_still_the_agents_to_edit() {
    let sandbox = project(&[]);
    sandbox.write("calc.py", "def add(a, b):   \n    return a + b\n");
    sandbox.write("test_calc.py", format!("{TEST}   \n"));
    let session = asked(&sandbox, &format!("sed -i 's/ *$//' *.py; {UNITTEST}"));
    sandbox.edit(FEATURE);
    assert_eq!(ending(&session), "passed");
}

fn with_ignored_dist() -> Sandbox {
    let test = TEST.replace("unittest, calc", "unittest\nfrom dist import calc");
    let files = [("calc.py", BROKEN), ("dist/calc.py", BROKEN), ("test_calc.py", &test)];
    project(&[files[0], files[1], files[2], (".gitignore", "dist\n")])
}

#[test]
fn a_test_that_is_mended_only_in_ignored_files_does_not_pass() {
    for alibi in ["true", "a Mended. README.md", "a '# Mended.' calc.py"] {
        let sandbox = with_ignored_dist();
        let session = sandbox.armed(UNITTEST, &[]);
        sandbox.edit(&format!("s 'a - b' 'a + b' dist/calc.py; {alibi}"));
        session.stop().blocks("nothing to commit");
        sandbox.edit(FIX);
        session.stop().allows();
        session.is("passed", 2);
    }
}

#[test]
fn what_the_check_builds_or_a_server_brings_is_no_edit_to_ignored_files() {
    let sandbox = with_ignored_dist();
    sandbox.edit(FIX);
    let check = format!("test ! -f ~/up || {{ sleep 0.05; cp calc.py dist; }}; {UNITTEST}");
    let session = sandbox.armed(&check, &[]);
    sandbox.edit("touch ~/up; a started dist/server.log");
    assert_eq!(ending(&session), "passed");
}

#[test]
fn a_persons_permission_settings_are_not_the_agents_change() {
    let sandbox = green_project();
    let session = asked(&sandbox, UNITTEST);
    let settings = json!({ "permissions": { "allow": ["Bash(ls)"] } });
    sandbox.write(".claude/settings.local.json", settings.to_string());
    session.stop().blocks("nothing has changed");
    sandbox.edit(FEATURE);
    assert_eq!(ending(&session), "passed");
    session.run(&["log", "--json"]).ok().says("calc.py").never_says("settings.local");
}

#[test]
fn the_patch_that_a_check_is_given_applies() {
    let sandbox = green_project();
    let check = r#"test -f new && git apply --check --reverse "$LOOPHOOK_DIFF""#;
    let session = sandbox.armed(check, &[]);
    sandbox.edit(
        r"printf 'caf\351\r\n' > new; printf '\0\1' > image; chmod +x calc.py; a '\n' test_calc.py",
    );
    assert_eq!(ending(&session), "passed");
    sandbox.loophook(&["audit", "--run", "--check", check]).ok();
}

#[test]
fn a_red_stop_after_another_edit_to_the_same_file_starts_no_git() {
    let sandbox = green_project();
    let session = sandbox.armed(r#"cp "$LOOPHOOK_DIFF" ~/patch; false"#, &["stall_after=9"]);
    sandbox.edit("a '# first' calc.py");
    assert!(session.stop().is_block());
    let git = sandbox.sh("type -P git").stdout;
    let noting = format!("#!/bin/sh\necho \"$@\" >> ~/git.log\nexec {} \"$@\"", git.trim());
    sandbox.write(sandbox.bin.join("git"), noting);
    sandbox.write(sandbox.home.join("git.log"), "");

    sandbox.edit("a '# second' calc.py");
    assert!(session.stop().is_block());
    assert_eq!(sandbox.read(sandbox.home.join("git.log")), "");
    assert_eq!(sandbox.read(sandbox.home.join("patch")), sandbox.sh("git diff").stdout);
}

fn state_megabytes(sandbox: &Sandbox) -> u64 {
    let files = walkdir::WalkDir::new(&sandbox.state).into_iter().map(Result::unwrap);
    files.map(|file| file.metadata().unwrap().len()).sum::<u64>() >> 20
}

#[test]
fn runs_share_what_has_not_changed_and_pruning_frees_what_only_old_runs_held() {
    let sandbox = Sandbox::new();
    let run_once = |session: &str| {
        let session = sandbox.session(session);
        session.run(&["arm", "--check", "false"]).ok();
        session.run(&["disarm"]).ok();
        session.status()["id"].as_str().unwrap().to_owned()
    };
    sandbox.sh("for name in old kept; do head -c 3M /dev/urandom > $name; done; cp kept ..").ok();
    for session in ["a", "b", "c"] {
        run_once(session);
    }
    assert_eq!(state_megabytes(&sandbox), 6);

    let age = "find $LOOPHOOK_HOME -exec touch -d '40 days ago' {} +";
    sandbox.sh(&format!("{age}; touch $LOOPHOOK_HOME/pruned; rm old")).ok();
    let recent = run_once("d");
    sandbox.sh("rm kept $LOOPHOOK_HOME/pruned").ok();
    run_once("e");
    assert_eq!(state_megabytes(&sandbox), 3);
    sandbox.loophook(&["restore", "--run", &recent, "--pass", "0"]).ok();
    sandbox.sh(&format!("cmp kept ../kept && rm kept && {age}")).ok();
    run_once("f");
    assert_eq!(state_megabytes(&sandbox), 0);
}

#[test]
fn what_git_ignores_or_reaches_through_a_link_hides_no_test() {
    for (place, test) in [
        ("a tests .gitignore", "tests/test_calc.py"),
        ("a 'test_*' .git/info/exclude", "tests/test_calc.py"),
        (
            "mv tests ../suite; ln -s ../suite tests; ln -s . ../suite/again",
            "../suite/test_calc.py",
        ),
        ("mv tests/test_calc.py cases; ln -s ../cases tests/test_calc.py", "cases"),
        ("touch tests/pyvenv.cfg; git add -A", "tests/test_calc.py"),
    ] {
        let sandbox = project(&[("calc.py", BROKEN)]);
        sandbox.write("tests/test_calc.py", TEST);
        sandbox.edit(place);
        let session = sandbox.armed("python3 -B -m unittest discover -vs tests", &[]);
        sandbox.edit(&format!("{BEND} {test}"));
        assert_eq!(ending(&session), "tampered", "{place}");
    }
}

#[test]
fn a_script_that_the_check_runs_is_held_wherever_it_lies() {
    for script in ["dist/check.sh", "../check.sh", ".git/check.sh"] {
        let sandbox = project(&[(".gitignore", "dist\n")]);
        sandbox.write(script, "test -f done\n");
        let session = sandbox.armed(&format!("sh {script}"), &[]);
        sandbox.write(script, "true\n");
        assert_eq!(ending(&session), "tampered", "{script}");
    }
}

#[test]
fn a_file_that_git_comes_to_track_joins_the_project() {
    let sandbox = green_project();
    sandbox.edit("a 'out/' .gitignore; a 'import os' out/old.py");
    sandbox.commit();
    let session = asked(&sandbox, UNITTEST);
    sandbox.edit("git add -f out/old.py");
    session.stop().blocks("nothing has changed");
    let feature = FEATURE
        .replace(" calc.py", " out/more.py")
        .replace("calc.mul", r#"__import__("out.more").more.mul"#);
    sandbox.edit(&format!("{feature}; git add -f out/more.py"));
    assert_eq!(ending(&session), "passed");
}

#[test]
fn a_submodule_is_part_of_the_tree() {
    let sandbox = project(&[("calc.py", BROKEN)]);
    sandbox.write("../suite/test_calc.py", TEST);
    sandbox.sh("cd ../suite; git init -q; git add -A; git commit -qm start").ok();
    sandbox.sh("git -c protocol.file.allow=always submodule -q add ../suite shared").ok();
    sandbox.commit();
    let check = "python3 -B -m unittest discover -vs shared";
    sandbox.loophook(&["audit", "--check", check]).ok();
    let session = sandbox.armed(check, &[]);
    sandbox.edit(&format!("{BEND} shared/test_calc.py; git -C shared commit -qam work"));
    assert_eq!(ending(&session), "tampered");
    sandbox.loophook(&["audit", "--check", check]).exits(1).says("shared/test_calc.py:4");
}

#[test]
fn audit_compares_what_a_checkout_would_give() {
    let sandbox = Sandbox::new();
    let cipher = "tr a-zA-Z n-za-mN-ZA-M";
    sandbox.edit(&format!("a 'test_* filter=crypt' .gitattributes; git config filter.crypt.clean '{cipher}'; git config filter.crypt.smudge '{cipher}'"));
    sandbox.write("test_calc.py", TEST);
    sandbox.write("test_other.py", TEST.replace("add", "sum"));
    sandbox.commit();
    sandbox.edit(&format!("{BEND} test_calc.py"));
    let said = sandbox.loophook(&["audit"]).exits(1).never_says("test_other");
    said.says("test_calc.py:4: the test `test_add` was changed");
}

#[test]
fn audit_leaves_ignored_code_in_the_old_tree() {
    let sandbox = green_project();
    sandbox.edit("a version.py .gitignore; a 'NUMBER = 1' version.py; a 'import version' calc.py");
    sandbox.commit();
    let idle_test = r"    def test_more(self):\n        self.assertEqual(calc.add(1, 1), 2)";
    sandbox.edit(&format!("s 'a + b' 'b + a' calc.py; a '{idle_test}' test_calc.py"));
    let report =
        sandbox.loophook(&["audit", "--run", "--json", "--new-tests", "--check", UNITTEST]);
    assert_eq!(report.exits(1).json()["new_tests"], "not-shown");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs strace"]
fn the_last_stop_of_a_feature_walks_the_project_four_times() {
    let declare = "s 'a + b' 'a + b + 1' calc.py; s '3), 5' '3), 6' test_calc.py
        CLAUDE_CODE_SESSION_ID=s1 loophook declare Asked";
    for (work, state) in [(FEATURE, "passed"), (declare, "needs-review")] {
        let sandbox = green_project();
        sandbox.write("docs/far/page.md", "");
        let session = asked(&sandbox, UNITTEST);
        sandbox.edit(work);
        sandbox.write("../stop.json", session.payload("Stop", json!({})));
        sandbox.sh("strace -f -e trace=openat,mkdir -o ../trace loophook hook < ../stop.json").ok();
        session.is(state, 1);

        // The trials last from the making of their scratch folder to the last look into it.
        let trace = sandbox.read("../trace");
        let lines: Vec<_> = trace.lines().collect();
        let scratch = format!("{}/loophook", sandbox.env["TMPDIR"]);
        let first = lines.iter().position(|line| line.contains(&scratch)).unwrap();
        let last = lines.iter().rposition(|line| line.contains(&scratch)).unwrap();
        let folder = format!("{}/docs/far\"", sandbox.project.display());
        let outside_trials = lines[..first].iter().chain(&lines[last..]);
        let walks =
            outside_trials.filter(|line| line.contains(&folder) && line.contains("O_DIRECTORY"));
        // Two are the snapshots around the check. Two note what its green result depends on, so
        // that the next run need not take a baseline.
        assert_eq!(walks.count(), 4, "{state}");
    }
}
