//! Every `--help`.

use crate::support::Sandbox;

/// The commands that a help lists: its indented lines between the usage and the options.
fn listed(help: &str) -> Vec<&str> {
    let lines = help.lines().take_while(|line| !matches!(*line, "Arguments:" | "Options:"));
    let names = lines.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !matches!(*name, "" | "help")).collect()
}

fn walk(sandbox: &Sandbox, command: &[&str]) {
    let help = sandbox.loophook(&[command, &["--help"]].concat()).ok().stdout;
    for name in listed(&help) {
        walk(sandbox, &[command, &[name]].concat());
    }
}

#[test]
fn every_command_explains_itself() {
    let sandbox = Sandbox::without_git("project");
    sandbox.start_transcript();
    let help = sandbox.loophook(&["--help"]).ok().stdout;
    sandbox.assert_transcript("help");
    assert!(listed(&help).contains(&"status"));
    for name in listed(&help) {
        sandbox.start_transcript();
        walk(&sandbox, &[name]);
        sandbox.assert_transcript(&format!("help_{name}"));
    }
}
