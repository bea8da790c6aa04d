//! The guardrails file.

use crate::support::Sandbox;

const FILE: &str = ".git/loop-guardrails.md";

#[test]
fn a_sign_is_dated_kept_once_and_shared_by_worktrees() {
    let sandbox = Sandbox::new();
    sandbox.sh("git worktree add -q ../other").ok();
    for _ in 0..2 {
        sandbox.sh("cd ../other && loophook sign add --failed $'-O3\\n- twice' --avoid flags").ok();
    }
    let signs = sandbox.loophook(&["sign", "list"]).ok().stdout;
    let (date, lesson) = signs.strip_prefix("1. ").unwrap().split_at(10);
    assert!(date.parse::<jiff::civil::Date>().is_ok(), "{signs}");
    assert_eq!(lesson, " Failed: -O3 - twice | Avoid: flags\n");
    sandbox
        .loophook(&["sign", "add", "--failed", &"x".repeat(999), "--avoid", "y"])
        .exits(1)
        .says("240");
}

#[test]
fn a_person_s_file_keeps_every_other_byte() {
    let sandbox = Sandbox::new();
    sandbox.write(
        FILE,
        "\u{feff}Mes notes\r\n\r\n* ne pas toucher à l'API\r\n* vieux\r\n  conseil\r\n\r\nFin",
    );
    sandbox.loophook(&["sign", "remove", "2"]).ok().says("vieux conseil");
    sandbox.loophook(&["sign", "remove", "2"]).exits(1).says("sign list");
    sandbox.loophook(&["sign", "add", "--failed", "a", "--avoid", "b"]).ok();
    let file = sandbox.read(FILE);
    assert!(
        file.starts_with("\u{feff}Mes notes\r\n\r\n* ne pas toucher à l'API\r\n\r\nFin\r\n- 2")
            && file.ends_with("b\r\n"),
        "{file:?}"
    );
}

#[test]
fn a_file_with_carriage_returns_alone_keeps_them_and_its_other_signs() {
    let sandbox = Sandbox::new();
    sandbox.write(FILE, "- one\r- two\r- three\r");
    sandbox.sh("loophook sign add --failed a --avoid b && loophook sign remove 1").ok();
    let file = sandbox.read(FILE);
    assert!(file.starts_with("- two\r- three\r- 2") && file.ends_with("b\r"), "{file:?}");
}

#[test]
fn signs_reach_the_agent_and_outlive_resets_and_endings() {
    let sandbox = Sandbox::new();
    sandbox.write(FILE, "- leave the parser alone\n");
    let session = sandbox.session("a");
    sandbox.start_transcript();
    session.run(&["arm", "--check", "test -f done"]);
    session.stop();
    session.run(&["reset"]).ok();
    sandbox.write("done", "");
    session.stop();
    assert_eq!(sandbox.read(FILE), "- leave the parser alone\n");
    sandbox.assert_transcript("brief_signs");
}

#[test]
fn signs_added_at_once_are_all_kept() {
    let sandbox = Sandbox::without_git("plain");
    sandbox.sh("for n in $(seq 12); do loophook sign add --failed $n --avoid it & done; wait").ok();
    assert_eq!(
        sandbox.loophook(&["sign", "list", "--json"]).json()["signs"].as_array().unwrap().len(),
        12
    );
}
