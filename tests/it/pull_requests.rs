//! `run --pr` and `plan config --pr`, against a bare remote and a stand-in for `gh`.

use crate::run::{launches, run, with_agent};
use crate::run_worktree::{BRANCH, OVERRULES, git, offered, with_tests};
use crate::support::fleet::Fleet;
use crate::support::{Sandbox, installed};

pub const REMOTE: &str =
    "init -q --bare -b main ~/origin && git remote add origin ~/origin && git push -q origin main";

pub fn connected(sandbox: Sandbox) -> Sandbox {
    sandbox.use_stand_in_gh();
    git(&sandbox, REMOTE);
    sandbox
}

#[track_caller]
fn assert_pushed(sandbox: &Sandbox) {
    let [ours, theirs] =
        ["", "-C ~/origin"].map(|at| git(sandbox, &format!("{at} rev-parse {BRANCH}")));
    assert_eq!(ours, theirs);
}

#[test]
fn the_body_is_the_summary_without_this_machine() {
    let sandbox = connected(with_tests("sed -i 's/return 0/return 5/' shop.py; reply"));
    let request = format!("Charge a fee in {}/shop.py, `$(now)`", sandbox.project.display());
    let report = run(&sandbox, &["--pr", "--request", &request, "--json"]).ok().json();
    assert_eq!(report["pull_request"], "https://github.com/octo/app/pull/1");
    assert_pushed(&sandbox);
    let pr = sandbox.only_pull_request();
    assert_eq!((&*pr.head, &*pr.base, pr.is_draft), (BRANCH, "main", false));
    assert_eq!(pr.title, "Charge a fee in ./shop.py, `$(now)`");
    for part in ["**Request:** Charge", "**Verdict:** passed", "test_fee", "**Cost:** 100 tokens"] {
        assert!(pr.body.contains(part), "{part} is not in {}", pr.body);
    }
    assert!(!pr.body.contains(sandbox.root.to_str().unwrap()), "{}", pr.body);
}

#[test]
fn later_nights_update_the_same_pull_request() {
    let sandbox = connected(with_agent(
        "touch night-$n; case $n in 1|3) rm -f fixed ;; *) touch fixed ;; esac; reply",
    ));
    let night = |goal| run(&sandbox, &["--pr", "--max-iterations", "1", "--goal", goal]);
    night("Mend").exits(1);
    assert!(sandbox.only_pull_request().is_draft);
    night("Mend").ok();
    assert!(!sandbox.only_pull_request().is_draft);

    let review = "touch review && git add review && git commit -qm review && git push -q";
    git(&sandbox, &format!("clone -qb {BRANCH} ~/origin ~/other && cd ~/other && {review}"));
    night("Paint").exits(1);
    let pr = sandbox.only_pull_request();
    assert!(pr.is_draft && pr.body.contains("Paint") && pr.body.contains("Mend"), "{pr:?}");
    assert_eq!(offered(&sandbox), "night-1 night-2 night-3 review");
    night("Paint").ok();

    git(
        &sandbox,
        &format!(
            "merge -q --squash {BRANCH} && git commit -qm squashed && git push -q origin main"
        ),
    );
    sandbox.write(sandbox.home.join("prs/1/closed"), "");
    night("Polish").ok();
    assert_pushed(&sandbox);
    assert!(!sandbox.pull_requests()[1].body.contains("Paint"));
}

#[test]
fn approving_makes_the_draft_ready() {
    let sandbox = connected(with_tests(OVERRULES));
    run(&sandbox, &["--pr"]).exits(1).says("needs-review");
    let pr = sandbox.only_pull_request();
    assert!(
        pr.is_draft && pr.body.contains("shop.vat(), 19") && pr.body.contains("shop.vat(), 21")
    );
    sandbox.loophook(&["approve"]).ok().says("pull/1");
    assert_pushed(&sandbox);
    assert!(!sandbox.only_pull_request().is_draft);
    assert_eq!(git(&sandbox, &format!("rev-list --count main..{BRANCH}")), "1");
    assert_eq!(git(&sandbox, "status --porcelain"), "");
}

#[test]
fn what_is_missing_is_said_before_any_launch() {
    let sandbox = with_agent("touch fixed; reply");
    sandbox.use_stand_in_gh();
    run(&sandbox, &["--pr"]).exits(1).says("git remote add");
    git(&sandbox, "remote add origin ~/nowhere");
    run(&sandbox, &["--pr"]).exits(1).says("cannot push to origin");
    sandbox.write(sandbox.home.join("logged-out"), "");
    run(&sandbox, &["--pr"]).exits(1).says("gh auth login");
    let only =
        "rm \"$(command -v gh)\"; bin=${PATH%%:*}; ln -s \"$(command -v git)\" $bin; PATH=$bin";
    let line = format!("{only} loophook run --pr --check ./check --provider script");
    sandbox.sh(&line).exits(1).says("install the GitHub CLI");
    assert_eq!(launches(&sandbox), [""; 0]);
}

#[test]
#[ignore = "needs gh"]
fn the_real_gh_without_a_login_launches_nothing() {
    installed("gh");
    let mut sandbox = with_agent("touch fixed; reply");
    sandbox.use_tools();
    git(&sandbox, REMOTE);
    run(&sandbox, &["--pr"]).exits(1).says("To get started with GitHub CLI");
    assert_eq!(launches(&sandbox), [""; 0]);
}

#[test]
fn only_the_flag_pushes_and_a_failed_push_can_be_tried_again() {
    let sandbox = connected(with_agent("touch fixed; reply"));
    run(&sandbox, &["--worktree"]).ok();
    assert_eq!(git(&sandbox, "-C ~/origin branch --list 'loophook/*'"), "");
    let hook = sandbox.write(sandbox.home.join("origin/hooks/update"), "#!/bin/sh\nexit 1\n");
    run(&sandbox, &["--pr"]).exits(1).says("passed").says("loophook run --continue");
    std::fs::remove_file(hook).unwrap();
    sandbox.loophook(&["run", "--continue"]).ok().says("pull/1");
    assert_pushed(&sandbox);
    assert_eq!(launches(&sandbox).len(), 1);
}

#[test]
fn a_plans_night_ends_in_one_pull_request() {
    let fleet = Fleet::of(&[
        "A | echo a > a | `test -f a`",
        "B | [ -f ~/colour ] && cp ~/colour b && exit; loophook block 'Which colour?' | `grep Blue b`",
    ]);
    fleet.use_stand_in_gh();
    fleet.loophook(&["plan", "config", "--pr"]).ok();
    fleet.work().exits(1).says("git remote add");
    assert_eq!(fleet.launches(), [""; 0]);

    fleet.within("app", &format!("git {REMOTE}"));
    fleet.work().says("pull/1");
    let pr = fleet.only_pull_request();
    assert!(
        pr.is_draft && pr.body.contains("(passed)") && pr.body.contains("Not finished"),
        "{pr:?}"
    );
    fleet.write(fleet.home.join("colour"), "Blue");
    fleet.loophook(&["plan", "answer", "app:B", "Blue"]).ok();
    fleet.work().ok();
    let pr = fleet.only_pull_request();
    assert_eq!((&*pr.head, pr.is_draft), ("loophook/plan", false), "{pr:?}");
    fleet.within("app", "git -C ~/origin show loophook/plan:a loophook/plan:b");
}

#[test]
fn a_plans_pull_request_or_its_failure_is_in_the_morning_report() {
    let fleet = Fleet::of(&["A | touch a ~/logged-out | `test -f a`"]);
    fleet.use_stand_in_gh();
    fleet.configure(&["--pr"]);
    fleet.within("app", &format!("git {REMOTE}"));
    fleet.work().exits(1);
    fleet.loophook(&["status"]).says("no pull request").says("gh auth login");
    assert!(fleet.status()["pull_requests"]["app"]["error"].is_string());

    fleet.within("app", "rm ~/logged-out; sed -i s/-f/-e/ docs/*; git commit -qam reword");
    fleet.work().ok();
    fleet.loophook(&["status"]).says("pull/1").never_says("no pull request");
    assert!(fleet.status()["pull_requests"]["app"]["url"].is_string());
    assert!(fleet.only_pull_request().body.contains("(passed)"));
}

#[test]
fn a_title_is_one_short_line_that_mentions_nobody() {
    let sandbox = connected(with_agent("touch fixed night-$n; reply"));
    let long = format!("{} @octo/team", "é".repeat(61));
    for (goal, title) in [
        (
            "\x1b[1mAsk\n@octo, fixes #12 in `a #1` for a@b.c",
            "Ask `@octo`, fixes `#12` in `a #1` for a@b.c",
        ),
        ("A ` then GH-3", "A ' then `GH-3`"),
        (&long, &format!("{} `@octo/t`…", "é".repeat(61))),
    ] {
        run(&sandbox, &["--pr", "--goal", goal]).ok();
        assert_eq!(sandbox.only_pull_request().title, title);
    }
}
