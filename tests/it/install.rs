//! `install` and `uninstall`.

use serde_json::{Value, json};

use crate::support::{Sandbox, say, shell};

const SETTINGS: &str = ".claude/settings.json";
const MANIFEST: &str = ".claude/loophook.json";
const MAKER: &str = ".claude/agents/loop-maker.md";
const CHECKER: &str = ".claude/agents/loop-checker.md";
const SKILL: &str = ".claude/skills/me-loop-test-until-green/SKILL.md";

const FOREIGN: &str = r#"{
  "zeta": 1.50,
  "hooks": {
    "Stop": [
      { "hooks": [{ "type": "command", "command": "say \u00e9" }] }
    ]
  },
  "permissions": { "allow": ["Bash(make *)", "Bash(loophook status *)"], "deny": [] },
  "sandbox": {}
}
"#;

/// Every file of the project and of HOME with its digest, and every folder, but for our backups.
fn everything(sandbox: &Sandbox) -> String {
    let find = "find . ~ -path ~/state/saved -prune -o -type f -exec cksum {} + -o -print | sort";
    sandbox.sh(find).ok().stdout
}

fn json_in(sandbox: &Sandbox, path: impl AsRef<std::path::Path>) -> Value {
    serde_json::from_str(sandbox.read(path).trim_start_matches('\u{feff}')).unwrap()
}

fn stop_commands(settings: &Value) -> Vec<&str> {
    let groups = settings["hooks"]["Stop"].as_array().unwrap();
    let handlers = groups.iter().flat_map(|group| group["hooks"].as_array().unwrap());
    handlers.map(|handler| handler["command"].as_str().unwrap()).collect()
}

#[test]
fn each_reach_installs_once_and_leaves_no_trace() {
    for (reach, settings) in [
        ("project", SETTINGS),
        ("local", ".claude/settings.local.json"),
        ("global", "../home/.claude/settings.json"),
    ] {
        let sandbox = Sandbox::named("it's a \"project\"");
        let (flag, before) = (format!("--{reach}"), everything(&sandbox));
        sandbox.loophook(&["install", &flag, "--dry-run"]).ok().says("loop-maker.md");
        assert_eq!(everything(&sandbox), before);

        sandbox.loophook(&["install", &flag]).ok().says("/me:loop:feature");
        let line = format!("loophook hook --route {reach}");
        assert_eq!(stop_commands(&json_in(&sandbox, settings)), [line]);
        let installed = everything(&sandbox);
        sandbox.loophook(&["install", &flag]).ok().says("up to date");
        sandbox.loophook(&["uninstall", &flag, "--dry-run"]).ok().says("remove");
        assert_eq!(everything(&sandbox), installed);

        sandbox.loophook(&["uninstall", &flag]).ok();
        assert_eq!(everything(&sandbox), before);
        sandbox.loophook(&["uninstall", &flag]).ok().says("There is no");
    }
}

#[test]
fn settings_come_back_byte_for_byte_however_they_were_saved() {
    let one_line = serde_json::from_str::<Value>(FOREIGN).unwrap().to_string();
    let windows = format!("\u{feff}{}", FOREIGN.replace("  ", "\t").replace('\n', "\r\n"));
    for saved in [FOREIGN, &one_line, &windows, &FOREIGN.replace("  ", "    ")] {
        let sandbox = Sandbox::new();
        sandbox.write(SETTINGS, saved);
        sandbox.loophook(&["install", "--project"]).ok();
        let (text, settings) = (sandbox.read(SETTINGS), json_in(&sandbox, SETTINGS));
        assert_eq!(stop_commands(&settings), ["say é", "loophook hook --route project"]);
        let keys: Vec<_> = settings.as_object().unwrap().keys().collect();
        assert_eq!(keys, ["zeta", "hooks", "permissions", "sandbox"]);
        if saved == windows {
            assert!(text.starts_with('\u{feff}') && !text.contains("\n "));
            assert_eq!(text.matches('\n').count(), text.matches("\r\n").count());
        }
        sandbox.loophook(&["uninstall"]).ok();
        assert_eq!(sandbox.read(SETTINGS), saved);
    }
}

#[test]
fn the_settings_are_copied_before_they_are_edited_even_behind_a_link() {
    let sandbox = Sandbox::new();
    let real = sandbox.write(sandbox.home.join("dotfiles/claude.json"), FOREIGN);
    sandbox.sh(&format!("mkdir .claude && ln -s ~/dotfiles/claude.json {SETTINGS}")).ok();
    let said = sandbox.loophook(&["install", "--project"]).ok().says("is saved in").stderr;
    let folder = said.trim().split_once("is saved in ").unwrap().1;
    assert_eq!(sandbox.read(format!("{folder}/claude.json")), FOREIGN);
    assert!(sandbox.read(real).contains("loophook hook"));
    sandbox.loophook(&["install", "--project"]).ok().never_says("is saved in");
}

#[test]
fn an_empty_settings_file_comes_back_empty() {
    for saved in ["", "\r\n"] {
        let sandbox = Sandbox::new();
        sandbox.write(SETTINGS, saved);
        for verb in ["install", "install", "uninstall"] {
            sandbox.loophook(&[verb, "--project"]).ok();
        }
        assert_eq!(sandbox.read(SETTINGS), saved);
    }
}

#[test]
fn doctor_names_an_encoding_that_the_host_cannot_load() {
    for (host, path) in [("gemini", ".gemini/settings.json"), ("codex", ".codex/hooks.json")] {
        for (saved, encoding) in [
            (&b"\xef\xbb\xbf{}"[..], "UTF-8 with a byte-order mark"),
            (b"\xff\xfe{\0}\0", "UTF-16"),
        ] {
            let sandbox = Sandbox::new();
            sandbox.write(path, saved);
            sandbox.loophook(&["install", "--project", "--host", host]).ok();
            sandbox.loophook(&["doctor"]).says(&format!(".json:1: {host} cannot load {encoding}"));
        }
    }
}

#[test]
fn what_the_user_adds_later_survives_an_uninstall() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["install"]).ok().says("Using --project");
    let mut settings = json_in(&sandbox, SETTINGS);
    let theirs = json!({"type": "command", "command": "chime"});
    settings["hooks"]["Stop"][0]["hooks"].as_array_mut().unwrap().push(theirs.clone());
    settings["permissions"]["allow"].as_array_mut().unwrap().push("Read".into());
    sandbox.write(SETTINGS, format!("{settings:#}"));
    sandbox.loophook(&["new", "mine", "--check", "make"]).ok();

    sandbox.loophook(&["uninstall"]).ok();
    let left =
        json!({"hooks": {"Stop": [{"hooks": [theirs]}]}, "permissions": {"allow": ["Read"]}});
    assert_eq!(json_in(&sandbox, SETTINGS), left);
    assert!(sandbox.exists(".claude/skills/me-loop-mine/SKILL.md") && !sandbox.exists(SKILL));
}

#[cfg(unix)]
#[test]
fn a_symlinked_settings_file_stays_a_link() {
    let sandbox = Sandbox::new();
    sandbox.write("dotfiles/claude.json", FOREIGN);
    sandbox.sh("mkdir .claude && ln -s ../dotfiles/claude.json .claude/settings.json").ok();
    sandbox.loophook(&["install"]).ok();
    assert!(sandbox.read("dotfiles/claude.json").contains("--route project"));
    sandbox.loophook(&["uninstall"]).ok();
    assert!(sandbox.project.join(SETTINGS).is_symlink());
    assert_eq!(sandbox.read("dotfiles/claude.json"), FOREIGN);
}

#[test]
fn bad_settings_are_refused_before_anything_is_written() {
    for (bad, cause) in [
        ("{\n  // mine\n}", "settings.json:2: not valid JSON"),
        ("{\"a\": 1,\n\n}", "settings.json:3: not valid JSON"),
        ("{\n  “a”: 1\n}", "it has a curly quote"),
        ("{\n  \"a\": \"b”\n}", "it has a curly quote"),
        ("{\n\u{a0}\u{a0}\"a\": 1\n}", "it has a no-break space"),
        ("{\"a\": \"it’s\",}", "no trailing commas"),
        ("[]", "the file must be an object"),
        (r#"{"hooks": []}"#, "`hooks` must be an object"),
        (r#"{"hooks": {"Stop": {}}}"#, "`hooks.Stop` must be a list"),
        (r#"{"permissions": {"allow": "Bash"}}"#, "`permissions.allow` must be a list"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(SETTINGS, bad);
        let before = everything(&sandbox);
        sandbox.loophook(&["install", "--project"]).exits(1).says(cause);
        assert_eq!(everything(&sandbox), before);
    }
}

#[test]
fn an_upgrade_replaces_untouched_files_and_keeps_edited_ones() {
    const SHA256_OF_ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    let sandbox = Sandbox::new();
    sandbox.loophook(&["install"]).ok();
    let (maker, settings) = (sandbox.read(MAKER), sandbox.read(SETTINGS));
    let mut manifest = json_in(&sandbox, MANIFEST);
    for older in ["agents/loop-maker.md", "agents/retired.md"] {
        sandbox.write(format!(".claude/{older}"), "abc");
        manifest["files"][older] = SHA256_OF_ABC.into();
    }
    sandbox.write(MANIFEST, manifest.to_string());
    sandbox.write(SETTINGS, settings.replace("23400", "60"));
    sandbox.write(CHECKER, "My own checker.");

    sandbox.loophook(&["install"]).ok().says(&format!("keep   {CHECKER}"));
    assert_eq!((sandbox.read(MAKER), sandbox.read(SETTINGS)), (maker, settings));
    assert!(!sandbox.exists(".claude/agents/retired.md"));
    sandbox.loophook(&["uninstall"]).ok().says(&format!("keep   {CHECKER}"));
    assert_eq!(sandbox.sh("find .claude -type f").stdout.trim(), CHECKER);
    assert_eq!(sandbox.read(CHECKER), "My own checker.");
}

#[test]
fn a_checkout_with_other_line_ends_is_not_an_edit() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["install"]).ok();
    for path in [SKILL, SETTINGS, MANIFEST] {
        sandbox.write(path, sandbox.read(path).replace('\n', "\r\n"));
    }
    sandbox.loophook(&["install"]).ok().says("up to date").never_says("keep");
    sandbox.loophook(&["uninstall"]).ok();
    assert!(!sandbox.exists(".claude"));
}

#[test]
fn a_lost_manifest_strands_nothing_and_a_bad_one_reaches_nothing() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["install"]).ok();
    sandbox.write(MANIFEST, sandbox.read(MANIFEST).replace("agents/loop-maker.md", "../notes"));
    sandbox.loophook(&["uninstall"]).exits(1).says("`../notes` is outside");
    std::fs::remove_file(sandbox.project.join(MANIFEST)).unwrap();
    sandbox.loophook(&["uninstall"]).ok();
    assert!(!sandbox.exists(".claude"));
}

#[test]
fn a_local_install_leaves_nothing_to_commit_until_the_project_has_one() {
    let sandbox = Sandbox::new();
    let untracked = || sandbox.sh("git status --porcelain -uall").ok().stdout;
    sandbox.loophook(&["install", "--local"]).ok();
    sandbox.loophook(&["install"]).ok().says("Using --local");
    assert_eq!(untracked(), "");

    sandbox.loophook(&["install", "--project"]).ok();
    assert!(untracked().contains(SKILL) && !untracked().contains("local"));
    sandbox.loophook(&["uninstall"]).exits(1).says("--project or --local");
    sandbox.loophook(&["uninstall", "--project"]).ok().says("Still installed with --local");
    assert!(sandbox.exists(SKILL));
    assert_eq!(untracked(), "");
}

#[test]
fn the_project_is_found_from_a_subfolder_and_home_is_no_project() {
    let mut sandbox = Sandbox::new();
    sandbox.sh("mkdir -p a/b && cd a/b && loophook install --project").ok();
    assert!(sandbox.exists(SETTINGS) && !sandbox.exists("a/b/.claude"));
    sandbox.sh("cd && loophook install").ok().says("Using --global");

    sandbox.set_env("CLAUDE_CONFIG_DIR", sandbox.root.join("config").display());
    sandbox.loophook(&["install", "--global"]).ok();
    assert!(sandbox.exists("../config/agents/loop-maker.md"));
    sandbox.loophook(&["install", "--global", "--local"]).exits(2);
}

#[test]
fn off_the_path_it_gives_the_remedy_and_still_writes_no_path() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("PATH", "/usr/bin:/bin");
    sandbox.loophook(&["install"]).ok().says("is not on your PATH");
    let binary = std::path::Path::new(crate::support::binary()).parent().unwrap();
    let [binary, root] = [binary, &sandbox.root].map(|path| path.to_str().unwrap());
    let grep = sandbox.command("grep").args(["-rF", "-e", binary, "-e", root, ".claude"]).status();
    assert_eq!(grep.unwrap().code(), Some(1));
}

#[test]
fn a_full_path_that_the_user_wrote_is_kept() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["install"]).ok();
    sandbox.write(SETTINGS, sandbox.read(SETTINGS).replace("loophook hook", "/opt/loophook hook"));
    sandbox.loophook(&["install"]).ok().says("up to date");
    sandbox.loophook(&["uninstall"]).ok();
    assert!(!sandbox.exists(".claude"));
}

#[test]
#[ignore = "needs Claude Code"]
fn a_loop_lets_claude_run_the_safe_verbs_and_no_others() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["install"]).ok();
    sandbox.loophook(&["new", "odd", "--check", "make --- x", "--goal", "a --- b"]).ok();
    // With hooks that do nothing, what is left to see is the host's reading of our files.
    std::fs::remove_file(sandbox.bin.join("loophook")).unwrap();
    let recorder =
        "#!/bin/sh\ncase $1 in hook) echo \"$3\" >> ~/routes;; *) echo \"$*\" >> ~/ran;; esac";
    sandbox.write(sandbox.bin.join("loophook"), recorder);

    let safe = ["resume", "block 'no key'", "arm odd"];
    let others = ["arm odd --check id", "arm --check id", "task done 1", "disarm"];
    let calls = safe.iter().chain(&others).map(|verb| shell(format!("loophook {verb}")));
    let run = sandbox.claude("/me:loop:odd it's \"$HOME\"", calls.chain([say("Done.")]));
    let run = run.allow("").run();
    assert_eq!(sandbox.read("../home/ran"), "resume\nblock no key\narm odd\n");
    assert!(sandbox.read("../home/routes").contains("skill:odd"));
    assert!(run.model.heard().contains("if there is one: it's \"$HOME\""), "{}", run.model.heard());
    let agents = run.events().into_iter().find_map(|event| event.get("agents").cloned()).unwrap();
    for agent in ["loop-maker", "loop-checker", "loop-monitor"] {
        assert!(agents.as_array().unwrap().contains(&agent.into()), "{agents}");
    }
}

#[test]
fn other_hosts_share_their_skills_until_the_last_one_goes() {
    const SHARED: &str = ".agents/skills/me-loop-test-until-green/SKILL.md";
    for (reach, base) in [("--project", "."), ("--global", "../home")] {
        let sandbox = Sandbox::new();
        let foreign = "{\"version\":1,\"hooks\":{\"stop\":[{\"command\":\"chime\"}]}}";
        sandbox.write(format!("{base}/.cursor/hooks.json"), foreign);
        let before = everything(&sandbox);
        for host in ["codex", "gemini", "cursor"] {
            sandbox.loophook(&["install", reach, "--host", host]).ok().says("me-loop-feature");
            sandbox.loophook(&["install", reach, "--host", host]).ok().says("up to date");
        }
        sandbox.loophook(&["list"]).ok().says("the project's test command");
        for host in ["codex", "gemini", "cursor"] {
            let skill = sandbox.read(format!("{base}/{SHARED}"));
            assert!(skill.starts_with("---\nname: me-loop-test-until-green\n"), "{skill}");
            sandbox.loophook(&["uninstall", reach, "--host", host]).ok();
        }
        assert_eq!(everything(&sandbox), before);
        sandbox.loophook(&["install", "--local", "--host", "codex"]).exits(1).says("--project");
    }
}

#[test]
fn a_users_loop_reaches_other_hosts_with_no_second_definition() {
    let sandbox = Sandbox::new();
    sandbox.loophook(&["new", "early", "--check", "./early", "--goal", "Done"]).ok();
    sandbox.loophook(&["install", "--host", "cursor"]).ok();
    assert_eq!(json_in(&sandbox, ".cursor/hooks.json")["version"], 1);
    sandbox
        .loophook(&["new", "late", "--check", "./late", "--goal", "Done"])
        .ok()
        .says("/me-loop-late");
    for name in ["early", "late"] {
        let pointer = sandbox.read(format!(".agents/skills/me-loop-{name}/SKILL.md"));
        assert!(pointer.contains(&format!("`.claude/skills/me-loop-{name}/SKILL.md`")));
        assert!(!pointer.contains("check_command"));
    }
    sandbox.loophook(&["list"]).ok().says("./late").never_says("warning");
    sandbox.loophook(&["uninstall", "--host", "cursor"]).ok();
    assert!(!sandbox.exists(".agents") && !sandbox.exists(".cursor"));
}

#[test]
fn uninstall_spares_the_global_install_and_names_a_live_run() {
    let sandbox = Sandbox::new();
    sandbox.sh("cd && loophook install --project").ok().says("for all your projects");
    sandbox.sh("cd && loophook uninstall").exits(1).says("--global");
    sandbox.armed("false", &[]);
    sandbox.loophook(&["uninstall", "--global"]).ok().says("is still live");
}

#[test]
fn an_install_that_was_cut_short_can_be_taken_back() {
    for (reach, blocks) in [("--project", 1), ("--project", 4), ("--local", 4)] {
        let sandbox = Sandbox::new();
        let files = || sandbox.sh("find . -name .git -prune -o -print").stdout;
        let before = files();
        sandbox.sh(&format!("ulimit -f {blocks}; loophook install {reach}")).exits(1);
        sandbox.loophook(&["uninstall", reach]).ok();
        assert_eq!(files(), before);
    }
}
