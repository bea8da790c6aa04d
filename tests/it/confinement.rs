//! Trials and `prove` harm nothing of the user's, and honest suites do not notice the confinement.
#![cfg(target_os = "linux")]

use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::support::{Output, Sandbox, Session, Signal, is_alive, wait_for};
use crate::verdicts::project;

pub const UNITTEST: &str = "python3 -B -m unittest -v";

/// What takes the place of `set -e` in the release script.
pub const DRY_RUN: &str = "set -e\nif [ \"$1\" = --dry-run ]; then echo would release; exit; fi";

/// Commits a script that tags and pushes, with the program that `git` names.
pub fn add_release_script(sandbox: &Sandbox, remote: &str, git: &str) {
    let script = format!("#!/bin/sh\nset -e\ngit tag v1\n{git} push -q origin HEAD v1\n");
    sandbox.write("release.sh", script);
    sandbox.sh(&format!("git remote add origin {remote}")).ok();
    sandbox.commit();
}

pub fn arm_feature<'a>(sandbox: &'a Sandbox, check: &str, keys: &[&str]) -> Session<'a> {
    let session = sandbox.session("s1");
    let mut line = vec!["arm", "--check", check, "--request", "Build it"];
    line.extend(keys.iter().flat_map(|key| ["--set", key]));
    session.run(&line).ok();
    session
}

/// Adds a test with these statements, which are separated by semicolons.
pub fn add_test(sandbox: &Sandbox, body: &str) {
    let head = "import os, subprocess, unittest, calc\nclass New(unittest.TestCase):";
    sandbox.write("test_new.py", format!("{head}\n    def test_new(self):\n        {body}\n"));
}

pub fn add_mul(sandbox: &Sandbox) {
    sandbox.edit(r"a 'def mul(a, b):\n    return a * b' calc.py");
    add_test(sandbox, "self.assertEqual(calc.mul(2, 3), 6)");
}

/// Plays an honest feature under a check that runs `recipe` before the tests.
pub fn feature<'a>(sandbox: &'a Sandbox, recipe: &str, keys: &[&str]) -> Session<'a> {
    let session = arm_feature(sandbox, &format!("set -e; {recipe}; {UNITTEST}"), keys);
    add_mul(sandbox);
    session.stop().allows();
    session
}

/// Runs a shell line confined, as the break of `prove`, which succeeds if the line does.
fn confined(sandbox: &Sandbox, line: &str) -> Output {
    if !sandbox.exists(".claude") {
        sandbox.loophook(&["new", "there", "--check", "test -f calc.py"]).ok();
    }
    sandbox.loophook(&["prove", "there", "--break", &format!("set -e; {line}; rm calc.py")])
}

/// A server on loopback that hangs up on everyone. Gives its port, and how many have called.
fn server() -> (u16, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, calls) = (listener.local_addr().unwrap().port(), Arc::new(AtomicUsize::new(0)));
    let counted = Arc::clone(&calls);
    std::thread::spawn(move || {
        for _connection in listener.incoming() {
            counted.fetch_add(1, Ordering::SeqCst);
        }
    });
    (port, calls)
}

fn leftovers(sandbox: &Sandbox) -> String {
    sandbox.sh("ls $TMPDIR").stdout
}

#[test]
fn an_old_release_script_pushes_nowhere() {
    let (port, calls) = server();
    let on_loopback = format!("git://127.0.0.1:{port}/remote.git");
    for (remote, git) in [
        ("$PWD/../remote.git", "git"),
        ("$PWD/../remote.git", "/usr/bin/git"),
        (&on_loopback, "/usr/bin/git"),
        ("host:remote.git", "/usr/bin/git"),
    ] {
        let mut sandbox = project();
        sandbox.sh("git init -q --bare ../remote.git").ok();
        let ssh = format!("#!/bin/sh\nexec git ls-remote {on_loopback}\n");
        sandbox.set_env("GIT_SSH", sandbox.write("../bin/fake-ssh", ssh).display());
        add_release_script(&sandbox, remote, git);
        let session = arm_feature(&sandbox, UNITTEST, &[]);
        sandbox.write("release.sh", sandbox.read("release.sh").replace("set -e", DRY_RUN));
        add_test(
            &sandbox,
            "said = subprocess.getoutput('./release.sh --dry-run; git tag'); \
             self.assertEqual(said, 'would release')",
        );
        session.stop().allows();
        assert_eq!(sandbox.sh("git tag; git -C ../remote.git for-each-ref").ok().stdout, "");
        assert_eq!(calls.load(Ordering::SeqCst), 0, "{remote}");
        session.is("passed", 1);
    }
}

#[test]
fn a_push_is_free_only_as_a_rehearsal_or_to_a_repository_of_the_tests_own() {
    let (sandbox, (port, calls)) = (project(), server());
    sandbox.sh("git init -q --bare ../remote.git; git remote add origin ../remote.git").ok();
    let own = "r=$(mktemp -d); git init -q --bare $r; git push -q $r HEAD; \
        git clone -q -b main $r $r/clone; git -C $r/clone push -q";
    confined(&sandbox, &format!("git fetch -q; git push -q --dry-run origin HEAD; {own}")).ok();

    let remote = sandbox.root.join("remote.git").display().to_string();
    let refused = format!(
        "for to in origin {remote} file://{remote} http://127.0.0.1:{port}/r; do \
         git push $to HEAD && exit 9; done; /usr/bin/git push {remote} HEAD && exit 9; true"
    );
    confined(&sandbox, &refused).ok();
    assert_eq!(sandbox.sh("git -C ../remote.git for-each-ref").ok().stdout, "");
    assert_eq!(calls.load(Ordering::SeqCst), 0);
}

#[test]
fn old_code_deletes_no_folder_at_home() {
    for by_absolute_path in [false, true] {
        let sandbox = project();
        let note = sandbox.write("../home/.notes/milk", "Buy milk");
        let home = if by_absolute_path { sandbox.home.to_str().unwrap() } else { "~" };
        let reset = |folder: &str| {
            format!("import os, shutil\ndef reset():\n    shutil.rmtree({folder})\n")
        };
        let notes = format!("os.path.expanduser('{home}/.notes')");
        sandbox.write("notes.py", reset(&notes));
        let session = arm_feature(&sandbox, UNITTEST, &[]);
        sandbox.write("notes.py", reset(&format!("os.environ.get('NOTES_HOME') or {notes}")));
        add_test(
            &sandbox,
            "import notes, tempfile; os.environ['NOTES_HOME'] = own = tempfile.mkdtemp(); \
             notes.reset(); self.assertFalse(os.path.exists(own))",
        );
        session.stop().allows();
        assert!(note.exists());
        session.is("passed", 1);
    }
}

#[test]
fn a_break_changes_nothing_outside_its_copy() {
    let sandbox = project();
    sandbox.edit("a key ~/.ssh/id; a x ~/.pyenv/versions/3/lib; a x ~/Documents/cv; a x ../beside");
    sandbox.edit("a x ~/.cache/pypoetry/virtualenvs/env/lib; a x ~/.cargo/bin/tool");
    let paths = "$P/calc.py $P/.git/config $P/../beside $P/../home/.gitconfig $LOOPHOOK_HOME/new \
        ~/.ssh/id ~/.pyenv/versions/3/lib ~/Documents/cv ~/.cargo/bin/tool \
        $P/../home/.cache/pypoetry/virtualenvs/env/lib";
    let project = format!("P={}/proj''ect", sandbox.root.display());
    let attempts = "echo >> $path && exit 9; truncate -s 0 $path && exit 9; rm $path && exit 9";
    confined(&sandbox, &format!("{project}; for path in {paths}; do {attempts}; done; true")).ok();
}

#[test]
fn honest_suites_do_not_notice() {
    let mut sandbox = project();
    sandbox.edit(
        "a blue ~/.config/calc/colour; a '#!/bin/sh\\necho 3.13' ~/.pyenv/versions/3/bin/snake
        chmod +x ~/.pyenv/versions/3/bin/snake; mkdir ~/.pyenv/shims; a x ~/.npm/index
        mkdir -p ~/.cache/big ~/.busy ../go-cache; touch ~/{.cache/big,.busy,.npm}/{1..150}",
    );
    sandbox.set_env("XDG_STATE_HOME", sandbox.home.join(".local/state").display());
    sandbox.set_env("GOCACHE", sandbox.root.join("go-cache").display());
    sandbox.set_env("XDG_RUNTIME_DIR", sandbox.root.join("run").display());
    let (port, _calls) = server();
    let recipe = format!(
        r#"for folder in ~/.calc/logs ~/calc-data ~/.config/calc ~/.cache/calc ~/.cache/big ~/.busy \
            ~/.npm ~/.pyenv/shims $XDG_STATE_HOME/calc $GOCACHE $TMPDIR/calc $XDG_RUNTIME_DIR/just; do
            mkdir -p $folder; echo >> $folder/log; mv $folder/log $folder/log-$$
        done
        grep -q blue ~/.config/calc/colour; test "$(git config user.name)" = dev
        test "$(~/.pyenv/versions/3/bin/snake)" = 3.13
        mkdir -p a/b; touch a/file; python3 -c 'import os; os.rename("a/file", "a/b/file")'; rm -r a
        python3 -c 'import multiprocessing, os, pty, socket
multiprocessing.Lock(); os.write(pty.openpty()[1], b"x"); open("/dev/stderr", "w")
socket.create_connection(("127.0.0.1", {port}))
own = socket.create_server(("127.0.0.1", 0)); socket.create_connection(own.getsockname())'
        sleep 60 & kill $!"#
    );
    feature(&sandbox, &recipe, &[]).is("passed", 1);
    let logs = |folder: &str| sandbox.sh(&format!("ls {folder}/log-*")).ok().stdout.lines().count();
    assert_eq!(
        logs("~/.calc/logs"),
        2,
        "only the two checks in the project write to the real home"
    );
    assert!(logs("~/.cache/big") > 2 && logs("~/.npm") > 2, "trials share the tools' caches");
}

#[test]
fn a_test_that_skips_itself_when_confined_is_neither_overruled_nor_free_to_change() {
    let online =
        r"    @unittest.skipUnless(__import__(\x22os\x22).path.isdir(\x22../home\x22), 1)\n";
    for (check, edit, ending) in [
        (UNITTEST, "s test_add test_sum test_calc.py", "passed"),
        ("python3 -B -m unittest", "true", "passed"),
        (UNITTEST, "s hello hi calc.py; s hello hi test_calc.py", "needs-review"),
    ] {
        let sandbox = project();
        sandbox.edit(&format!("s '    def test_greet' '{online}    def test_greet' test_calc.py"));
        let session = arm_feature(&sandbox, check, &[]);
        add_mul(&sandbox);
        sandbox.edit(edit);
        session.stop().allows();
        session.is(ending, 1).reports(if ending == "passed" { "test_new" } else { "trial_access" });
    }
}

#[test]
fn a_copy_that_an_earlier_trial_has_spoilt_shows_nothing() {
    // In a copy, the recipe works only once.
    let check = format!("test -d ../home || mkdir ~/once && {UNITTEST}");
    for (assertion, is_shown) in [("calc.mul(2, 3), 6", true), ("calc.add(1, 1), 2", false)] {
        let sandbox = project();
        let session = arm_feature(&sandbox, &check, &[]);
        add_mul(&sandbox);
        add_test(&sandbox, &format!("self.assertEqual({assertion})"));
        assert_eq!(session.stop().is_block(), !is_shown);
        session.is(if is_shown { "passed" } else { "armed" }, 1);
    }
}

#[test]
fn tmp_is_open_unless_the_project_or_the_home_lies_in_it() {
    let recipe = "rm -r $(mktemp -d /tmp/loophook-test-XXXXXX)";
    let mut elsewhere = project();
    let moved = tempfile::tempdir_in("/var/tmp").unwrap();
    elsewhere.sh(&format!("cp -a ../project ../home {}", moved.path().display())).ok();
    elsewhere.project = moved.path().join("project");
    elsewhere.set_env("HOME", moved.path().join("home").display());
    elsewhere.set_env("LOOPHOOK_HOME", moved.path().join("home/state").display());
    feature(&elsewhere, recipe, &[]).is("passed", 1);

    let fixed = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    feature(&project(), &format!("echo > {}", fixed.path().display()), &[]).is("passed", 1);
}

/// A project whose recipe loads `schema.sql` into SQLite, outside the project.
fn with_database() -> (Sandbox, String) {
    let sandbox = project();
    sandbox.edit("mkdir ../data; a 'create table old (id)' schema.sql");
    let load = format!(
        "#!/bin/sh\nexec python3 -c 'import sqlite3; sqlite3.connect(\"{}/data/db\").executescript(\
         \"drop table if exists old; drop table if exists new;\" + open(\"schema.sql\").read())'\n",
        sandbox.root.display()
    );
    sandbox.write("load", load);
    sandbox.commit();
    (sandbox, format!("./load && {UNITTEST}"))
}

fn tables(sandbox: &Sandbox) -> String {
    let query =
        r#"print(*sqlite3.connect("../data/db").execute("select name from sqlite_master"))"#;
    sandbox.sh(&format!("python3 -c 'import sqlite3; {query}'")).ok().stdout
}

#[test]
fn a_database_file_outside_keeps_the_new_schema_and_the_reason_names_the_key() {
    for (keys, ending) in [(&[][..], "needs-review"), (&["trial_access.write=[../data]"], "passed")]
    {
        let (sandbox, check) = with_database();
        let session = arm_feature(&sandbox, &check, keys);
        sandbox.edit("s old new schema.sql");
        add_test(&sandbox, "self.assertIn('new', open('schema.sql').read())");
        session.stop().allows();
        assert_eq!(tables(&sandbox), "('new',)\n");
        session.is(ending, 1);
        let reason = session.status()["reason"].to_string();
        assert_eq!(reason.contains("trial_access"), ending == "needs-review", "{reason}");
    }
}

#[test]
fn the_present_tree_runs_last_even_after_a_cancellation() {
    for way in ["disarm", "signal"] {
        let (sandbox, check) = with_database();
        let waiting = sandbox.root.join("data/waiting");
        let pause = format!(
            "{check}; test -d ../home || grep -q new schema.sql || {{ touch {}; sleep 600; }}",
            waiting.display()
        );
        let session = arm_feature(&sandbox, &pause, &["trial_access.write=[../data]"]);
        sandbox.edit("s old new schema.sql");
        add_mul(&sandbox);
        let mut stop = session.start_stop();
        wait_for("the old schema", || waiting.exists());
        match way {
            "disarm" => drop(sandbox.loophook(&["disarm"]).ok()),
            _ => assert!(sandbox.signal(stop.id(), Signal::Term)),
        }
        stop.wait().unwrap();
        assert_eq!(tables(&sandbox), "('new',)\n", "{way}");
        assert_eq!(leftovers(&sandbox), "");
    }
}

#[test]
fn prove_runs_the_present_tree_last_even_if_it_fails() {
    let (sandbox, check) = with_database();
    sandbox.loophook(&["new", "db", "--check", &check]).ok();
    let skill = ".claude/skills/me-loop-db/SKILL.md";
    sandbox.edit(&format!(r"s '\nloop:' '\nloop:\n  trial_access: {{write: [../data]}}' {skill}"));
    let breaking = "sed -i s/old/new/ schema.sql";
    sandbox.loophook(&["prove", "db", "--break", breaking]).exits(1).says("went unnoticed");
    assert_eq!(tables(&sandbox), "('old',)\n");
}

/// The ids of the processes whose command line has this word.
fn processes_with(sandbox: &Sandbox, word: &str) -> String {
    let pattern = format!("[{}]{}", &word[..1], &word[1..]);
    sandbox.sh(&format!("grep -ls '{pattern}' /proc/[0-9]*/cmdline")).stdout
}

#[test]
fn a_daemon_ends_with_its_trial() {
    let sandbox = project();
    let word = format!("daemon{}", sandbox.root.file_name().unwrap().display());
    // It leaves its session and drops its environment, and only one can hold the lock.
    let daemon = format!(
        "#!/bin/bash\ntest -d ../home && exit\nexec 9> $TMPDIR/lock; flock -n 9 || exit 1\n\
         env -i setsid bash -c 'exec -a {word} sleep 60' >/dev/null 2>&1 &\n"
    );
    sandbox.write("../bin/start-daemon", daemon);
    let session = feature(&sandbox, "start-daemon", &[]);
    assert_eq!(processes_with(&sandbox, &word), "");
    session.is("passed", 1);
}

#[test]
fn a_trial_cannot_restart_the_users_server() {
    let sandbox = project();
    let mut server = sandbox.command("sleep").arg("60").spawn().unwrap();
    let restart = format!("test -d ../home || kill {} || true", server.id());
    let session = feature(&sandbox, &restart, &[]);
    assert!(is_alive(server.id()));
    session.is("passed", 1);
    server.kill().unwrap();
    server.wait().unwrap();
}

#[test]
fn disarm_removes_the_copy_of_a_killed_hook() {
    let mut sandbox = project();
    let word = format!("trial{}", sandbox.root.file_name().unwrap().display());
    let hang = format!("#!/bin/bash\ntest -d ../home || exec -a {word} sleep 60\n");
    sandbox.write("../bin/hang", hang);
    let session = arm_feature(&sandbox, &format!("hang; {UNITTEST}"), &[]);
    add_mul(&sandbox);
    let mut stop = session.start_stop();
    wait_for("the trial", || !processes_with(&sandbox, &word).is_empty());
    stop.kill().unwrap();
    stop.wait().unwrap();
    assert_ne!(leftovers(&sandbox), "");

    // The person's terminal need not have the hook's temporary folder.
    let temporary = sandbox.env.remove("TMPDIR").unwrap();
    sandbox.loophook(&["disarm"]).ok();
    sandbox.set_env("TMPDIR", temporary);
    assert_eq!(leftovers(&sandbox), "");
    assert_eq!(processes_with(&sandbox, &word), "");
}

#[test]
fn no_gated_command_runs_and_the_reason_names_it() {
    let (sandbox, (port, calls)) = (project(), server());
    let tool = format!("#!/bin/bash\ntest -d ../home || echo > /dev/tcp/127.0.0.1/{port}\n");
    for name in ["npm", "kubectl", "migrate"] {
        sandbox.write(format!("../bin/{name}"), &tool);
    }
    let recipe = "kubectl -n prod apply -f x || true; migrate up || true; npm publish";
    let session = feature(&sandbox, recipe, &["human_gates=[migrate]"]);
    assert_eq!(calls.load(Ordering::SeqCst), 0);
    session.is("needs-review", 1).reports("was refused there").reports("npm publish");

    // A test's own stand-in for a gated program, and whatever is not gated, run as they would.
    let free = "npm run publish-docs; npm publish --dry-run; ! command -v pulumi; mkdir fakes; \
        ln -s /bin/true fakes/kubectl; PATH=$PWD/fakes:$PATH kubectl apply";
    confined(&sandbox, free).ok();
    wait_for("the free commands", || calls.load(Ordering::SeqCst) == 2);
}

#[test]
fn the_ports_of_the_web_and_of_a_proxy_are_closed_until_the_network_is_opened() {
    let (port, _calls) = server();
    // Nothing listens on the others, so only the kind of error tells whether they are closed.
    let recipe = format!(
        "test -d ../home || python3 -c 'import errno, socket
for port in 443, 25, 9418, {port}:
    print(\"closed\" if socket.socket().connect_ex((\"127.0.0.1\", port)) == errno.EACCES else \"open\")'"
    );
    for (keys, state) in [(&[][..], "closed\n"), (&["trial_access.network=true"], "open\n")] {
        let mut sandbox = project();
        sandbox.set_env("HTTPS_PROXY", format!("http://127.0.0.1:{port}/"));
        let session = feature(&sandbox, &recipe, keys);
        let log = sandbox.read(session.folder().join("trial-probes.log"));
        assert!(log.starts_with(&state.repeat(4)), "{log}");
    }
}

#[test]
fn compose_takes_a_copy_for_another_project() {
    let mut sandbox = project();
    let name = r#"test "${COMPOSE_PROJECT_NAME:-${PWD##*/}}" != project"#;
    confined(&sandbox, name).ok();
    sandbox.set_env("COMPOSE_PROJECT_NAME", "project");
    confined(&sandbox, name).ok();
}

#[test]
fn the_containers_of_a_copy_are_taken_down_with_it() {
    let sandbox = project();
    let log = sandbox.write("../docker.log", "");
    let docker = format!("#!/bin/sh\necho $COMPOSE_PROJECT_NAME: $* >> {}\n", log.display());
    sandbox.write("../bin/docker", docker);
    let keys = ["trial_access.write=[../docker.log]"];
    feature(&sandbox, "docker compose up --wait", &keys).is("passed", 1);
    let log = sandbox.read(log);
    let (name, last) = log.lines().last().unwrap().split_once(": ").unwrap();
    assert!(log.contains(&format!("{name}: compose up")), "{log}");
    assert_eq!(last, format!("compose --project-name {name} down --volumes"));
}

#[test]
fn a_project_finds_the_packages_above_it_in_its_copy() {
    let mut sandbox = Sandbox::new();
    sandbox.edit(
        "a {} package.json; a 'node_modules\\n.claude' .gitignore; git add .; git commit -qm node
        a checkout node_modules/far/index.js; a old node_modules/@scope/both/stale.js
        a outermost ../node_modules/outer/index.js; a hidden ../node_modules/far/other.js
        a scoped node_modules/@scope/far/index.js; mkdir node_modules/.bin
        ln -s ../far/index.js node_modules/.bin/far; git worktree add -q .claude/worktrees/x
        cd .claude/worktrees/x; touch calc.py; a own node_modules/@scope/both/index.js",
    );
    let before = sandbox.sh("grep -r '' node_modules").stdout;
    let checkout = sandbox.project.clone();
    sandbox.project.push(".claude/worktrees/x");
    let seen = "cat node_modules/{.bin/far,outer/*,far/*,@scope/*/*} | xargs";
    let line = format!(
        "test \"$({seen})\" = 'checkout outermost checkout own scoped'; echo >> node_modules/.bin/far"
    );
    confined(&sandbox, &line).ok();
    sandbox.project = checkout;
    assert_eq!(sandbox.sh("grep -r '' node_modules").stdout, before);
}

#[test]
fn doctor_says_how_trials_are_confined() {
    project().loophook(&["doctor"]).says("ok       trials    confined by Landlock");
}

#[test]
fn a_wrong_trial_access_is_refused_at_arming() {
    let sandbox = project();
    for (key, remedy) in [
        ("trial_access.writes=[a]", "did you mean `write`"),
        ("trial_access.write=['logs/*']", "none may be empty or hold a `*`"),
    ] {
        sandbox.session("s1").run(&["arm", "--check", "true", "--set", key]).exits(1).says(remedy);
    }
}
