//! Nothing is removed or overwritten outside loophook's own folders, however the repository is set up.

use crate::run::{RUN, run, with_agent};
use crate::run_worktree::{git, offered};
use crate::support::Sandbox;
use crate::support::fleet::Fleet;

/// Shell lines that turn the plain repository in the working folder into an unusual one.
const LAYOUTS: [&str; 6] = [
    // A submodule has `core.worktree` in its shared settings.
    "SUBMODULE",
    "SUBMODULE; git config extensions.worktreeConfig true",
    r#"git config core.worktree "$PWD""#,
    r#"git config core.worktree "$PWD"; git config extensions.worktreeConfig true"#,
    "git init -q --separate-git-dir ~/apart.git",
    // A linked worktree of a bare repository.
    r#"git clone -q --bare . ~/bare.git; own=$PWD; cd; rm -rf "$own"
       git -C bare.git worktree add -q "$own" main; cd "$own"
       git config extensions.worktreeConfig true; git config --worktree core.bare false"#,
];

const SUBMODULE: &str = r#"name=$(basename "$PWD"); cd ..; git init -q
    git submodule -q add --name inner "./$name" "$name"; git submodule -q absorbgitdirs; cd "$name""#;

const USERS_WORK: &str =
    "echo staged > staged; git add staged; echo draft > draft; echo more >> old";

/// All that the user has, which no run may change.
const LOOK: &str =
    "git fsck --no-dangling; git rev-parse HEAD; git status -s; cat draft old staged";

/// What an agent may well do to tidy up its own folder.
const TIDIES: &str = "git reset -q --hard; git clean -ffdq";

fn arrange(layout: &str) -> String {
    let layout = layout.replace("SUBMODULE", SUBMODULE);
    format!("set -e; echo old > old; git add old; git commit -qm old; {layout}; {USERS_WORK}")
}

#[test]
fn runs_off_the_checkout_leave_an_unusual_repository_whole() {
    for layout in LAYOUTS {
        let sandbox = with_agent(&format!("{TIDIES}; touch fixed night-$n; reply"));
        sandbox.sh(&arrange(layout)).ok();
        let before = sandbox.sh(LOOK).ok().stdout;
        for goal in ["One", "Two"] {
            let output = run(&sandbox, &["--worktree", "--goal", goal]);
            assert_eq!(sandbox.sh(LOOK).stdout, before, "{layout}");
            output.ok();
        }
        assert_eq!(offered(&sandbox), "fixed night-1 night-2", "{layout}");
        assert_eq!(git(&sandbox, "worktree list").matches("detached").count(), 0, "{layout}");
    }
}

#[test]
fn a_night_leaves_an_unusual_repository_whole() {
    for layout in LAYOUTS {
        let fleet = Fleet::new();
        fleet.repo("app", &[format!("A | {TIDIES}; touch a | `test -f a`")]);
        fleet.within("app", &arrange(layout));
        let before = fleet.within("app", LOOK);
        fleet.loophook(&["plan", "discover", "--root", "app"]).ok();
        fleet.loophook(&["plan", "ingest"]).ok();
        let output = fleet.dispatch("A");
        assert_eq!(fleet.sh(&format!("cd app; {LOOK}")).stdout.trim_end(), before, "{layout}");
        output.ok();
        assert_eq!(fleet.changed("app"), "a", "{layout}");
    }
}

#[test]
fn inherited_git_variables_lead_nothing_back_to_the_checkout() {
    let sandbox = with_agent(&format!("{TIDIES}; git config my.key set; touch fixed; reply"));
    sandbox.sh(&arrange("true")).ok();
    let look = format!("{LOOK}; cat ~/.gitconfig");
    let before = sandbox.sh(&look).ok().stdout;
    let variables = r#"GIT_DIR="$PWD/.git" GIT_WORK_TREE="$PWD" GIT_INDEX_FILE="$PWD/.git/index" \
        GIT_CONFIG=~/.gitconfig GIT_GLOB_PATHSPECS=1 GIT_NAMESPACE=other GIT_CONFIG_COUNT=2 \
        GIT_CONFIG_KEY_0=core.worktree GIT_CONFIG_VALUE_0="$PWD" \
        GIT_CONFIG_KEY_1=extensions.worktreeConfig GIT_CONFIG_VALUE_1=true \
        GIT_CONFIG_PARAMETERS="'submodule.recurse'='true'""#;
    for goal in ["One", "Two"] {
        sandbox
            .sh(&format!("{variables} loophook {} --worktree --goal {goal}", RUN.join(" ")))
            .ok();
    }
    assert_eq!(sandbox.sh(&look).stdout, before);
    assert_eq!(offered(&sandbox), "fixed");
}

fn with_agent_that(script: &str) -> (Sandbox, String) {
    let mut sandbox = with_agent(&format!("{script}; reply"));
    sandbox.set_env("CHECKOUT", sandbox.project.clone().display());
    sandbox.sh(&arrange("true")).ok();
    let before = sandbox.sh(LOOK).ok().stdout;
    (sandbox, before)
}

#[test]
fn work_is_delivered_whatever_the_agent_did_to_its_git_file() {
    for script in [
        "rm .git",
        "rm .git; git init -q",
        r#"echo "gitdir: $CHECKOUT/.git" > .git"#,
        r#"rm .git; ln -s "$CHECKOUT/.git" .git"#,
    ] {
        let (sandbox, before) = with_agent_that(&format!("{script}; touch fixed"));
        let output = run(&sandbox, &["--worktree"]);
        assert_eq!(sandbox.sh(LOOK).stdout, before, "{script}");
        output.ok();
        assert_eq!(offered(&sandbox), "fixed", "{script}");
        assert_eq!(git(&sandbox, "worktree list").lines().count(), 1, "{script}");
    }
}

#[test]
fn a_worktree_that_became_a_link_to_the_checkout_is_not_followed() {
    let (sandbox, before) = with_agent_that(
        r#"if [ $n = 1 ]; then own=$PWD; cd; rm -rf "$own"; ln -s "$CHECKOUT" "$own"; else touch fixed; fi"#,
    );
    let flags = ["--worktree", "--max-iterations", "1"];
    run(&sandbox, &flags).exits(1);
    assert_eq!(sandbox.sh(LOOK).stdout, before);
    run(&sandbox, &flags).ok();
    assert_eq!(sandbox.sh(LOOK).stdout, before);
    assert_eq!(offered(&sandbox), "fixed");
}

#[test]
fn a_state_folder_that_has_other_uses_keeps_what_is_not_ours() {
    let fleet = Fleet::of(&["A | touch a | `test -f a`"]);
    let theirs = ["runs/training/loss.csv", "ended/notes.txt", "worktrees/app/topic/draft"];
    for path in theirs {
        fleet.write(fleet.state.join(path), "mine");
    }
    fleet.write(fleet.root.join("tmp/loophook-workspace-notes/draft"), "mine");
    fleet.sh("touch -d '40 days ago' $LOOPHOOK_HOME/{runs,ended}/* $TMPDIR/loophook-*").ok();
    let night = fleet.work();
    fleet.within(
        "app",
        "loophook arm --session s1 --check false && loophook prove --check true; true",
    );
    fleet.loophook(&["plan", "remove", "app"]);
    for path in theirs {
        assert_eq!(fleet.read(fleet.state.join(path)), "mine");
    }
    assert!(fleet.root.join("tmp/loophook-workspace-notes/draft").exists());
    night.says("holds files that loophook did not put there");
}
