//! What the overview asks of a person, and the dialogs in which they answer.

use serde_json::json;

use crate::approval::{shop, small_run};
use crate::dashboard_plans::night_for_review;
use crate::run::run;
use crate::run_worktree::{BRANCH, OVERRULES, with_tests};
use crate::support::fleet::Fleet;
use crate::support::{Browser, Dashboard, Sandbox};

#[test]
fn a_run_that_needs_review_outlasts_prompts_and_other_runs_of_its_session() {
    let sandbox = shop();
    let session = small_run(&sandbox, "", &[]);
    let (id, dashboard) = (session.status()["id"].take(), Dashboard::of(&sandbox));
    session.prompt("What does the threshold mean?");
    sandbox.armed("false", &[]);
    let overview = dashboard.shows("/totals/running", 1);
    assert_eq!(overview["needs"][0]["run"], id);
    dashboard.act(&json!({ "action": "dismiss", "run": id })).is(200);
    dashboard.shows("/totals/needs", 0);
}

#[test]
fn a_verdict_is_stale_for_as_long_as_the_files_differ() {
    let sandbox = Sandbox::new();
    let session = sandbox.armed("test -f done", &[]);
    sandbox.write("done", "");
    session.stop().allows();
    let dashboard = Dashboard::of(&sandbox);
    let _open_page = dashboard.events();
    sandbox.sh("rm done").ok();
    let overview = dashboard.shows("/totals/stale", 1);
    assert_eq!(overview["repos"][0]["recent"][0]["is_stale"], true);
    sandbox.write("done", "");
    dashboard.shows("/totals/stale", 0);
}

#[test]
fn a_removed_plan_leaves_no_card() {
    let fleet = Fleet::of(&["A | touch a | `test -f a`"]);
    fleet.work().ok();
    let dashboard = Dashboard::of(&fleet);
    dashboard.shows("/repos/0/passed", 1);
    fleet.loophook(&["plan", "remove", "app", "--yes"]).ok();
    dashboard.shows("/repos", json!([]));
}

#[test]
#[ignore = "needs Chromium"]
fn a_night_that_ran_out_of_budget_is_not_quiet_and_what_its_agent_said_is_shown() {
    let fleet = Fleet::of(&["A | touch a | `test -f a`", "B | touch b | `test -f b` | A"]);
    let reply = r"I have never run the migration.\nDECISION: Times are in UTC.";
    let agent = format!(
        "#!/bin/sh\ncat > /dev/null; touch a\ncat <<'END'\n{{\"reply\": \"{reply}\", \"tokens\": 100}}\nEND\n"
    );
    fleet.write(fleet.bin.join("agent"), agent);
    fleet.up(&["--foreground", "--no-auto-replan", "--budget", "50"]).says("budget is spent");
    let dashboard = Dashboard::of(&fleet);
    let browser = Browser::at(&fleet, &dashboard.url);
    browser.sees("1 thing needs you").sees("The supervisor stopped with 1 task left");
    browser.sees("never run the migration").sees("Times are in UTC");
    browser.eval("document.querySelector('.needs button').click()");
    browser.sees("1 finished change to read").click("Dismiss");
    browser.sees("1 pending, and nothing is running").click("app").sees("TASKS");
    let page = browser.eval("document.body.innerText").to_string().to_lowercase();
    for other_word in ["proven", "reviewed", "done"] {
        assert!(!page.contains(other_word), "{page}");
    }
}

#[test]
#[ignore = "needs Chromium"]
fn strict_mode_asks_for_a_review_and_a_removed_plan_hides_no_supervisor() {
    let fleet = night_for_review("strict");
    let dashboard = Dashboard::announced_in(&fleet.up(&["--no-auto-replan"]).ok().stdout);
    let browser = Browser::at(&fleet, &dashboard.url);
    browser.sees("1 thing needs you").sees("Needs review");
    assert_eq!(browser.eval("document.querySelector('.need .actions').textContent"), "Review");
    browser.click("Review").click("Approve").sees("Approve this work?").click("Approve");
    fleet.wait_for_status("app:A", "done");
    assert_eq!(fleet.launches(), ["app:A", "checker-app"]);

    browser.click("loophook").sees("Supervisor idle");
    fleet.loophook(&["plan", "remove", "app", "--yes"]).ok();
    browser.sees("No loops yet").click("Stop").sees("Stop the supervisor?").click("Stop");
    browser.sees("The supervisor is stopped");
}

#[test]
#[ignore = "needs Chromium"]
fn a_long_question_can_be_read_on_a_phone_and_a_late_reply_spares_the_next_dialog() {
    let fleet = Fleet::of(&["A | loophook block 'Which?' | `test -f a`"]);
    let question = format!("{}So which is it?", "There are two ways to read this. ".repeat(40));
    fleet.reply("planner-app", json!({ "ask": question }));
    fleet.work();
    let dashboard = Dashboard::of(&fleet);
    let browser = Browser::at(&fleet, &dashboard.url);
    browser.set_width(360);
    browser.click("Show all").sees("So which is it?").click("Answer").sees("Your answer");
    let scrolling = "[...document.querySelectorAll('.question, dialog blockquote')]
        .map(e => e.scrollHeight > e.clientHeight)";
    assert_eq!(browser.eval(scrolling), json!([false, false]));

    // The reply to the first dialog is held back until the second has been written in.
    browser.eval(
        "(send => window.fetch = (url, options) => !options.body ? send(url, options)
            : new Promise(go => window.release = go).then(() => send(url, options)))(window.fetch)",
    );
    browser.press("Euros").click("Send the answer").click("Close");
    browser.click("Answer").press("Half a thought").eval("window.release()");
    browser.sees("Answered A.");
    assert_eq!(
        browser.eval("document.querySelector('dialog[open] textarea').value"),
        "Half a thought"
    );
}

#[test]
#[ignore = "needs Chromium"]
fn next_follows_the_delivery_of_an_approved_worktree() {
    let sandbox = with_tests(OVERRULES);
    run(&sandbox, &["--worktree"]).exits(1).says("needs-review");
    let dashboard = Dashboard::of(&sandbox);
    let browser = Browser::at(&sandbox, &dashboard.url);
    browser.click("Review").sees("though it has not passed");
    sandbox.loophook(&["approve"]).ok();
    browser.sees(&format!("git merge {BRANCH}"));
}
