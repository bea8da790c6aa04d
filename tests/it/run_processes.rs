//! `loophook run` and its processes: interrupted, disarmed, killed and carried on.

#![cfg(target_os = "linux")]

use std::process::{Child, Stdio};

use crate::run::{RUN, assert_ended, launches, red_project, run, with_agent};
use crate::support::{Model, Sandbox, Signal, binary, hang, is_alive, shell, wait_for};

/// Starts a run, and returns once the agent has written the id of a process that it left.
fn start_and_wait(sandbox: &Sandbox) -> (Child, String) {
    start_with(sandbox, &RUN)
}

fn start_with(sandbox: &Sandbox, args: &[&str]) -> (Child, String) {
    // Tests that a script starts in the background inherit an ignored Ctrl-C.
    let mut command = sandbox.command("env");
    command.args(["--default-signal", binary()]).args(args);
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_for("the agent", || sandbox.home.join("pid").exists());
    (child, sandbox.read(sandbox.home.join("pid")).trim().to_owned())
}

const LINGERS: &str = "setsid sleep 600 & echo $! > ~/draft; mv ~/draft ~/pid";

#[test]
fn nothing_outlives_a_turn() {
    let sandbox = with_agent(&format!("{LINGERS}; touch fixed; reply"));
    run(&sandbox, &[]).ok();
    assert!(!is_alive(sandbox.read(sandbox.home.join("pid"))));
}

/// macOS hides the environment of its shells, so there every shell looks like these.
#[test]
fn a_shell_without_our_mark_ends_with_the_agents_group_or_session() {
    for job_control in ["set +m", "set -m"] {
        let shell = "env -i sh -c 'sleep 60; :' >/dev/null 2>&1 & echo $! > ~/pid";
        let sandbox = with_agent(&format!("{job_control}; {shell}; touch fixed; reply"));
        run(&sandbox, &[]).ok();
        assert!(!is_alive(sandbox.read(sandbox.home.join("pid"))), "{job_control}");
    }
}

#[test]
fn ctrl_c_ends_the_whole_tree_and_leaves_a_summary() {
    let sandbox = with_agent(&format!("trap '' TERM INT; {LINGERS}; wait"));
    let (mut runner, left) = start_and_wait(&sandbox);
    assert!(sandbox.signal(runner.id(), Signal::Interrupt));
    assert_eq!(runner.wait().unwrap().code(), Some(1));
    assert!(!is_alive(&left));
    assert_ended(&sandbox, "disarmed", 0);
}

#[test]
fn disarming_from_another_terminal_stops_the_agent() {
    let sandbox = with_agent(&format!("{LINGERS}; wait"));
    let (mut runner, left) = start_and_wait(&sandbox);
    sandbox.loophook(&["run", "--continue"]).exits(1).says("another loophook");
    sandbox.loophook(&["disarm"]).ok();
    assert_eq!(runner.wait().unwrap().code(), Some(1));
    assert!(!is_alive(&left));
}

#[test]
fn a_run_is_carried_on_after_its_runner_was_killed() {
    let sandbox = with_agent(&format!(
        "case $n in 1) reply ;; 2) {LINGERS}; wait ;; *) touch fixed; reply ;; esac"
    ));
    let (mut runner, left) = start_and_wait(&sandbox);
    runner.kill().unwrap();
    runner.wait().unwrap();
    sandbox.loophook(&["status"]).says("loophook run --continue");
    sandbox.loophook(&["run", "--continue", "--max-iterations", "99"]).exits(2);
    let report = sandbox.loophook(&["run", "--continue", "--json"]).ok().json();
    assert!(!is_alive(&left));
    assert_eq!(launches(&sandbox), ["script:", "script:s1", "script:s1"]);
    assert_eq!(report["tokens"], 200);
}

#[test]
fn carrying_on_starts_with_a_new_check() {
    let sandbox = with_agent(&format!("{LINGERS}; wait"));
    let (mut runner, _) = start_and_wait(&sandbox);
    runner.kill().unwrap();
    runner.wait().unwrap();
    sandbox.write("fixed", "");
    sandbox.loophook(&["run", "--continue"]).ok();
    assert_eq!(launches(&sandbox).len(), 1);
}

/// OpenCode's commands survive a signal to its own process group.
#[test]
#[ignore = "needs OpenCode"]
fn sigterm_ends_a_real_cli_that_hangs_and_what_it_started() {
    let mut sandbox = red_project();
    sandbox.write("serve", format!("#!/bin/bash\nexec >/dev/null 2>&1\n{LINGERS}\n"));
    let model = Model::new([shell("./serve"), hang()]);
    sandbox.use_model(&model);
    let args = ["run", "--check", "./check", "--provider", "opencode", "--allow", "./serve"];
    let (mut runner, left) = start_with(&sandbox, &args);
    wait_for("the request that hangs", || model.requests().len() == 2);
    assert!(is_alive(&left));
    assert!(sandbox.signal(runner.id(), Signal::Term));
    assert_eq!(runner.wait().unwrap().code(), Some(1));
    assert!(!is_alive(&left));
    assert_ended(&sandbox, "disarmed", 0);
}

#[test]
fn an_empty_or_inherited_mark_ends_nothing() {
    for (stored, inherited) in [("", ""), ("shared", " shared")] {
        let mut sandbox = Sandbox::new();
        let folder = sandbox.armed("false", &[]).folder();
        let mut bystander = sandbox.command("sleep");
        let mut bystander = bystander.arg("600").env("LOOPHOOK_TREE", " shared").spawn().unwrap();
        sandbox.write(folder.join("check.mark"), stored);
        sandbox.set_env("LOOPHOOK_TREE", inherited);
        sandbox.loophook(&["disarm"]).ok();
        let has_survived = is_alive(bystander.id());
        let _ = (bystander.kill(), bystander.wait());
        assert!(has_survived, "{stored:?}");
    }
}

#[test]
fn a_signal_that_was_ignored_at_the_start_stays_ignored() {
    let sandbox =
        with_agent("touch ~/begun; until [ -f ~/go ]; do sleep 0.1; done; touch fixed; reply");
    let mut nohup = sandbox.command("nohup");
    nohup.arg(binary()).args(RUN).stdout(Stdio::null()).stderr(Stdio::null());
    let mut runner = nohup.spawn().unwrap();
    wait_for("the agent", || sandbox.home.join("begun").exists());
    assert!(sandbox.signal(runner.id(), Signal::Hangup));
    sandbox.write(sandbox.home.join("go"), "");
    assert!(runner.wait().unwrap().success());
    assert_ended(&sandbox, "passed", 1);
}

#[test]
fn as_process_1_a_check_may_leave_a_child() {
    let sandbox = with_agent("touch fixed; reply");
    let run = "loophook run --provider script --check 'sleep 9 & ./check'";
    sandbox.sh(&format!("unshare -rpf --mount-proc {run}")).ok();
    assert_ended(&sandbox, "passed", 1);
}

/// The user's own sessions, on a socket in the sandbox.
fn with_tmux(mut sandbox: Sandbox) -> Sandbox {
    sandbox.set_env("TMUX_TMPDIR", sandbox.home.display().to_string());
    sandbox
}

#[test]
#[ignore = "needs tmux"]
fn the_end_of_a_turn_ends_the_agents_tmux_and_spares_the_users() {
    let sandbox = with_tmux(with_agent(
        "tmux new -d -s web; tmux display -p '#{pid}' > ~/draft; mv ~/draft ~/pid
         until [ -f ~/go ]; do sleep 0.1; done; touch fixed; reply",
    ));
    let (mut runner, server) = start_and_wait(&sandbox);
    sandbox.sh("tmux new -d -s notes && touch ~/go").ok();
    assert!(runner.wait().unwrap().success());
    sandbox.sh("tmux kill-session -t notes").ok();
    assert!(!is_alive(server));
}

#[test]
#[ignore = "needs tmux"]
fn a_check_that_times_out_spares_a_tmux_that_the_user_has_joined() {
    let sandbox = with_tmux(Sandbox::new());
    let check = "test -f slow || exit 1; tmux new -d -s web; tmux new -d -s notes; sleep 600";
    let session = sandbox.armed(check, &["timeout=3s"]);
    sandbox.write("slow", "");
    session.stop().blocks("timed out");
    sandbox.sh("tmux kill-session -t notes && tmux kill-session -t web").ok();
}
