//! Nothing of the user's is lost: snapshots, `restore`, and the files that loophook replaces.

use crate::support::Sandbox;

/// Arms, runs `write`, stops, runs `spoil`, and expects `restore` to bring back pass 1.
#[track_caller]
fn comes_back(setup: &str, write: &str, spoil: &str) {
    let sandbox = Sandbox::new();
    sandbox.sh(setup).ok();
    let session = sandbox.armed("false", &[]);
    sandbox.sh(write).ok();
    session.stop();
    let files = "find . -name .git -prune -o -type f -printf '%m ' -exec cksum {} ';' | sort";
    let before = sandbox.sh(files).stdout;
    sandbox.sh(spoil).ok();
    sandbox.loophook(&["restore", "--pass", "1"]).ok();
    assert_eq!(sandbox.sh(files).stdout, before);
}

#[test]
fn line_ends_are_not_converted() {
    let write = r"printf 'a\nb\n' > lf; printf 'a\r\nb\r\n' > crlf";
    comes_back("git config core.autocrlf true", write, "echo | tee lf > crlf");
}

#[test]
fn what_a_filter_drops_comes_back() {
    let setup = r"echo '*.nb filter=strip' > .gitattributes; git config filter.strip.clean 'grep -v output'
        printf 'code\noutput\n' > old.nb; touch -d '1 hour ago' old.nb; git add -A; git commit -qm nb";
    comes_back(setup, "cp old.nb new.nb", "rm old.nb new.nb");
}

#[test]
fn objects_that_the_repository_prunes_are_not_lost() {
    let write = "echo 'int parse;' > parser.c; git add parser.c; git gc -q";
    comes_back("true", write, "echo spoilt > parser.c; git add parser.c; git gc -q --prune=now");
    let setup = "echo 'int parse;' > parser.c; git add -A; git commit -qm parser; git gc -q";
    comes_back(setup, "touch other", "rm -rf .git parser.c; git init -q");
}

#[test]
fn a_name_need_not_be_utf8() {
    comes_back("true", r"echo soup > $'men\xfc.txt'", r"echo spoilt > $'men\xfc.txt'");
}

#[test]
fn a_private_file_comes_back_private() {
    comes_back("true", "echo key > secret; chmod 600 secret", "rm secret");
}

#[test]
fn a_snapshot_runs_no_filter() {
    let sandbox = Sandbox::new();
    sandbox.write(".gitattributes", "*.psd filter=art\n");
    sandbox.sh("git config filter.art.clean 'touch ~/filtered; cat'").ok();
    let session = sandbox.armed("false", &[]);
    sandbox.write("logo.psd", "x");
    session.stop().never_says("No file changed");
    assert!(!sandbox.home.join("filtered").exists());
}

#[test]
fn a_large_new_file_is_noticed_but_not_kept() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("false", &[]);
    sandbox.sh("head -c 33M /dev/urandom > dump").ok();
    session.stop().never_says("No file changed");
    let stored = sandbox.sh("du -sm $LOOPHOOK_HOME | cut -f1").stdout;
    assert_eq!(stored, "1\n");
    sandbox.write("dump", "small");
    sandbox.loophook(&["restore", "--pass", "1"]).ok().says("Too large to have been kept: dump");
    assert_eq!(sandbox.read("dump"), "small");
}

#[test]
fn restore_means_a_run_of_this_worktree() {
    let sandbox = Sandbox::new();
    sandbox.write("file", "committed");
    sandbox.commit();
    let elsewhere = "git worktree add -q ../hotfix; cd ../hotfix
        loophook arm --session h --check false; loophook disarm --session h; printf edited > file";
    sandbox.armed("false", &[]);
    sandbox.sh(elsewhere).ok();
    sandbox.write("file", "mine");
    sandbox.loophook(&["restore", "--pass", "0"]).ok();
    assert_eq!([sandbox.read("file"), sandbox.read("../hotfix/file")], ["committed", "edited"]);

    let third = "git worktree add -q nested; cd nested; loophook restore --pass 0";
    let refusal = sandbox.sh(third).exits(1).says("/hotfix").stderr;
    assert_eq!(sandbox.read("../hotfix/file"), "edited");
    let id = refusal.split("--run ").nth(1).unwrap().trim();
    sandbox.loophook(&["restore", "--pass", "0", "--run", id]).ok().says("/hotfix are those of");
    assert_eq!(sandbox.read("../hotfix/file"), "committed");
    assert_eq!(sandbox.sh("stat -c %a $LOOPHOOK_HOME/saved/*").stdout, "700\n700\n");
}

#[test]
fn a_summary_stays_inside_the_project() {
    for path in ["../home/.profile", "link.md", "up/.profile", "dangling.md", ".git/config"] {
        let sandbox = Sandbox::new();
        let links = "ln -s ../home/.profile link.md; ln -s ~ up; ln -s ~/.new dangling.md";
        sandbox.sh(&format!("echo mine > ~/.profile; {links}")).ok();
        let outside = || sandbox.sh("cat ~/.profile .git/config ~/.new").stdout;
        let before = outside();
        let session = sandbox.armed("false", &[&format!("summary={path}"), "max_iterations=1"]);
        session.stop();
        assert_eq!(outside(), before);
        session.run(&["summary"]).says("failed").says("outside the project");
    }
}

fn saved(sandbox: &Sandbox) -> String {
    sandbox.sh("find $LOOPHOOK_HOME/saved -type f -exec cat {} +").stdout
}

#[test]
fn a_summary_saves_what_it_replaces_and_says_so_unless_that_is_a_summary() {
    let sandbox = Sandbox::new();
    sandbox.write("NOTES.md", "mine\n");
    for expected in [1, 0] {
        let session = sandbox.armed("false", &["summary=NOTES.md", "max_iterations=1"]);
        session.stop();
        assert!(saved(&sandbox).lines().any(|line| line == "mine"));
        assert_eq!(sandbox.read("NOTES.md").matches("/saved/").count(), expected);
    }
}

#[test]
fn force_saves_what_it_replaces() {
    let sandbox = Sandbox::new();
    let skill = sandbox.write(".claude/skills/me-loop-green/SKILL.md", "my loop\n");
    let new = ["new", "green", "--check", "true", "--force"];
    sandbox.loophook(&new).ok().says("/saved/");
    assert_eq!(saved(&sandbox), "my loop\n");

    sandbox.write(".github/workflows/loophook-loop-green.yml", "my workflow\n");
    sandbox.loophook(&["export", "github", "green", "--force"]).ok().says("/saved/");
    assert!(saved(&sandbox).contains("my workflow\n"));

    sandbox.sh(&format!("echo mine > ~/.profile; ln -sf ~/.profile {}", skill.display())).ok();
    sandbox.loophook(&new).exits(1);
    assert_eq!(sandbox.read("../home/.profile"), "mine\n");
}
