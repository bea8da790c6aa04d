//! A worktree has what the project needs to run: submodules, a sparse checkout, unlocked files and
//! the packages above it.

use crate::pull_requests::{REMOTE, connected};
use crate::run::{run, with_agent};
use crate::run_worktree::{BRANCH, git, offered};
use crate::support::Sandbox;
use crate::support::fleet::Fleet;

/// Adds the submodule `lib` with the file `rate`, and the submodule `lib/core` with the file `unit`.
const SUBMODULES: &str = "set -e; git config --global protocol.file.allow always
    git init -q ~/core; echo cent > ~/core/unit; git -C ~/core add .; git -C ~/core commit -qm core
    git init -q ~/lib; echo 19 > ~/lib/rate; git -C ~/lib submodule -q add ~/core core
    git -C ~/lib add .; git -C ~/lib commit -qm lib
    git submodule -q add ~/lib lib; git submodule -q update --init --recursive; git commit -qm lib";

fn with_check(check: &str, script: &str) -> Sandbox {
    let sandbox = with_agent(&format!("{script}; reply"));
    sandbox.write("check", format!("#!/bin/sh\n{check}\n"));
    sandbox.commit();
    sandbox
}

fn fleet_with(arrange: &str, rows: &[&str]) -> Fleet {
    let fleet = Fleet::new();
    fleet.repo("app", rows);
    fleet.within("app", arrange);
    fleet.loophook(&["plan", "discover", "--root", "app"]).ok();
    fleet.loophook(&["plan", "ingest"]).ok();
    fleet
}

#[test]
fn tests_can_read_the_submodules() {
    let sandbox = with_check("test -f fixed && cat lib/rate lib/core/unit", "touch fixed");
    sandbox.sh(&format!("{SUBMODULES}; rm -rf ~/lib ~/core")).ok();
    run(&sandbox, &["--worktree", "--max-iterations", "1"]).ok();
    assert_eq!(offered(&sandbox), "fixed");
    assert_eq!(git(&sandbox, "-C lib branch --list 'loophook/*'"), "");
}

#[test]
fn work_in_a_submodule_is_delivered_whether_or_not_the_user_had_filled_it() {
    let unfill = "git submodule -q deinit -f lib; rm -rf .git/modules";
    for arrange in ["true", unfill] {
        let work = "git submodule -q update --init; echo 21 > lib/rate; touch lib/new";
        let sandbox = with_check("grep 21 lib/rate", work);
        sandbox.sh(&format!("{SUBMODULES}; {arrange}")).ok();
        let look = "git status -s; cat lib/rate; git -C lib rev-parse HEAD --show-toplevel";
        let before = sandbox.sh(look).stdout;
        run(&sandbox, &["--worktree"]).ok();
        assert_eq!((sandbox.sh(look).stdout, &*offered(&sandbox)), (before, "lib"));
        sandbox.loophook(&["summary"]).says("the submodule lib has a new commit");
        let take = format!("git merge -q {BRANCH} && git submodule -q update --init");
        sandbox.sh(&format!("{take} && ./check && test -f lib/new")).ok();
    }
}

#[test]
fn tasks_build_on_work_in_submodules_whatever_submodule_recurse_says() {
    let fleet = fleet_with(
        &format!("{SUBMODULES}; git config submodule.recurse true"),
        &[
            "A | echo euro > lib/core/unit | `grep euro lib/core/unit`",
            "B | cp lib/core/unit b | `grep euro b` | A",
        ],
    );
    fleet.work().ok();
    assert_eq!(fleet.standings(), ["app:A proven", "app:B proven"]);
    assert_eq!(fleet.within("app", "git status -s; cat lib/core/unit"), "cent");
    let take = "git merge -q loophook/plan && git submodule -q update --recursive";
    assert_eq!(fleet.within("app", &format!("{take} && cat lib/core/unit")), "euro");
}

#[test]
fn a_pull_request_is_a_draft_until_the_work_in_its_submodules_is_pushed() {
    let fleet =
        fleet_with(SUBMODULES, &["A | echo euro > lib/core/unit | `grep euro lib/core/unit`"]);
    fleet.use_stand_in_gh();
    fleet.configure(&["--pr"]);
    fleet.within("app", &format!("git {REMOTE}"));
    fleet.work().ok();
    let pr = fleet.only_pull_request();
    assert!(pr.is_draft && pr.body.starts_with("**This cannot be checked out yet."), "{pr:?}");
    for line in pr.body.lines().skip(2).take(2) {
        let [_, path, _, _, _, branch, _] = line.split('`').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        fleet.within("app", &format!("git -C {path} push -q origin {branch}"));
    }

    fleet.work().ok();
    let pr = fleet.only_pull_request();
    assert!(!pr.is_draft && !pr.body.contains("cannot be checked out"), "{pr:?}");
    let clone = "git clone -q --recurse-submodules -b loophook/plan ~/origin ~/clone";
    assert_eq!(fleet.within("app", &format!("{clone} && cat ~/clone/lib/core/unit")), "euro");
}

#[test]
fn only_a_submodule_commit_of_the_agents_own_holds_up_a_pull_request() {
    let upgrade = "git -C lib fetch -q && git -C lib checkout -q FETCH_HEAD";
    for (work, is_draft) in [(upgrade, false), ("echo 21 > lib/rate", true)] {
        let sandbox = with_check("grep 21 lib/rate", work);
        let upstream = "echo 21 > ~/lib/rate; git -C ~/lib commit -qam newer";
        sandbox.sh(&format!("{SUBMODULES}; {upstream}")).ok();
        let sandbox = connected(sandbox);
        run(&sandbox, &["--pr"]).ok();
        assert_eq!(sandbox.only_pull_request().is_draft, is_draft, "{work}");
    }
}

#[test]
fn a_task_can_add_a_folder_outside_a_sparse_checkout() {
    let sparse = "mkdir web big; touch web/a big/b; git add .; git commit -qm more
        git sparse-checkout set web docs";
    let first = "if test -f new/half; then touch new/a; else mkdir new; touch new/half; loophook block Why; fi";
    let fleet = fleet_with(
        sparse,
        &[
            &format!("A | {first} | `test -f new/a -a ! -e big`"),
            "B | cp new/a web/b | `test -f web/b` | A",
        ],
    );
    fleet.dispatch("A").exits(1);
    fleet.loophook(&["plan", "answer", "A", "Go on."]).ok();
    fleet.work().ok();
    assert_eq!(fleet.changed("app"), "new/a\nnew/half\nweb/b");
    assert_eq!(fleet.within("app", "git sparse-checkout list; ls"), "docs\nweb\ndocs\nweb");
}

#[test]
fn files_that_git_crypt_has_unlocked_are_readable_and_are_committed_locked() {
    let sandbox = with_check("grep old secret && grep new secret", "echo new >> secret");
    // Like git-crypt, this filter looks for its key in the git folder of the present worktree.
    let filter =
        "#!/bin/sh\ncat \"$(git rev-parse --git-dir)/git-crypt/keys/default\" && tr a-z n-za-m\n";
    sandbox.write(sandbox.bin.join("cipher"), filter);
    sandbox.write(".git/git-crypt/keys/default", "");
    sandbox.write(".gitattributes", "secret filter=git-crypt\n");
    sandbox.write("secret", "old\n");
    for setting in ["clean cipher", "smudge cipher", "required true"] {
        git(&sandbox, &format!("config filter.git-crypt.{setting}"));
    }
    sandbox.commit();
    run(&sandbox, &["--worktree"]).ok();
    assert_eq!(git(&sandbox, &format!("cat-file blob {BRANCH}:secret")), "byq\narj");
}

#[test]
fn a_worktree_finds_the_packages_that_lie_above_the_checkout() {
    // This is how Node looks for a package.
    let require = r#"test -f fixed && until test -f node_modules/pad/index.js; do
        test "$PWD" != / || exit 1; cd ..; done"#;
    let sandbox = with_check(require, "touch fixed");
    sandbox.write("package.json", "{}");
    sandbox.write("../node_modules/pad/index.js", "");
    sandbox.commit();
    // The state folder must not lie below those packages itself.
    sandbox.sh("mkdir ../outer; mv ../node_modules ../outer; git clone -q . ../outer/app").ok();
    let run = "loophook run --check ./check --provider script --worktree --max-iterations 1";
    sandbox.sh(&format!("cd ../outer/app && {run}")).ok();
}
