//! The dashboard's page, in Chromium.

use crate::support::fleet::Fleet;
use crate::support::{Browser, Dashboard, Sandbox, TAP, wait_for};

const MARKUP: &str = "<img src=x onerror=alert(1)><b>任务</b> déjà";

#[track_caller]
fn assert_markup_is_text(browser: &Browser) {
    browser.sees(MARKUP);
    assert_eq!(browser.eval("document.querySelectorAll('img[src=x]').length"), 0);
}

#[test]
#[ignore = "needs Chromium"]
fn a_run_is_followed_live_and_its_markup_stays_text() {
    let sandbox = Sandbox::new();
    let dashboard = Dashboard::of(&sandbox);
    let browser = Browser::at(&sandbox, &dashboard.url);
    browser.sees("No loops yet").sees("loophook install").eval("window.isSameLoad = true");
    assert_eq!(browser.eval("location.hash"), "#/");

    let odd = MARKUP.replace(' ', "/");
    sandbox.results(&format!("!alpha !beta !{odd} delta"));
    let session = sandbox.armed(TAP, &[&format!("goal={MARKUP}")]);
    assert_markup_is_text(browser.sees("0 of 10 passes"));
    browser.click(MARKUP).click("Log").sees("not ok 1 - alpha");
    assert_markup_is_text(&browser);

    sandbox.results(&format!("alpha !beta {odd} delta"));
    session.stop();
    browser.sees("Pass 1").sees("Fixed\nalpha").sees("not ok 1 - alpha");
    assert_eq!(browser.eval("document.activeElement.textContent"), "Log");
    assert_eq!(browser.eval("document.querySelector('.plot').ariaLabel"), "Baseline: 1, Pass 1: 3");

    sandbox.results(&format!("alpha beta {odd} delta"));
    session.stop();
    browser.sees("Passed").click("Summary").sees("adhoc: passed");
    assert_markup_is_text(&browser);
    assert_markup_is_text(browser.click("Diff").sees("+ok 2 - beta"));
    assert_eq!(browser.eval("window.isSameLoad"), true);
    browser.has_no_errors();
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_recovers_after_a_restart_and_disarms_by_keyboard() {
    let sandbox = Sandbox::new();
    let dashboard = Dashboard::of(&sandbox);
    let (port, url) = (dashboard.port, dashboard.url.clone());
    let browser = Browser::at(&sandbox, &format!("http://127.0.0.1:{port}/"));
    browser.sees("Locked").sees("the token in the address");
    browser.go(&url);
    browser.sees("Live");
    drop(dashboard);
    browser.sees("Offline");
    let session = sandbox.armed("false", &["goal=Mend it"]);
    let _dashboard = Dashboard::on(&sandbox, port);
    browser.sees("Live").click("Mend it").sees("Timeline");
    wait_for("the focus", || {
        browser.press(Browser::TAB).eval("document.activeElement.textContent") == "Disarm"
    });
    browser.press(Browser::ENTER).sees("Disarm adhoc?").press(Browser::TAB).press(Browser::ENTER);
    browser.sees("Disarmed adhoc.").sees("a person disarmed it");
    session.is("disarmed", 0);
}

#[test]
#[ignore = "needs Chromium"]
fn every_view_fits_a_phone_and_the_theme_is_remembered() {
    let sandbox = Sandbox::named(&"folder".repeat(12));
    let long = "unbroken".repeat(20);
    sandbox.results(&format!("!{long}"));
    let session = sandbox.armed(TAP, &[&format!("goal={long}")]);
    sandbox.results(&format!("!{long} more"));
    session.stop();
    let dashboard = Dashboard::of(&sandbox);
    let browser = Browser::at(&sandbox, &dashboard.url);
    browser.set_width(360);
    for (link, text) in [
        ("loophook", "At work"),
        (&"folder".repeat(12), "RUNS"),
        (&long, "Baseline"),
        ("Log", "1..2"),
        ("Summary", "Last evidence"),
        ("Diff", "+ok 2 - more"),
    ] {
        let fits = "document.documentElement.scrollWidth <= innerWidth";
        assert_eq!(browser.click(link).sees(text).eval(fits), true, "{link}");
    }

    let background = || browser.eval("getComputedStyle(document.documentElement).backgroundColor");
    let light = background();
    browser.eval("document.getElementById('theme').click()");
    browser.go(&format!("http://127.0.0.1:{}/", dashboard.port));
    browser.sees("At work");
    assert_ne!(background(), light);
    browser.has_no_errors();
}

#[test]
#[ignore = "needs Chromium"]
fn a_task_is_answered_the_supervisor_stopped_and_the_plan_removed() {
    let asks = "if [[ $prompt = *'answered: '欧元* ]]; then touch a; else loophook block 'Which currency?'; fi";
    let fleet = Fleet::of(&[&format!("A | {asks} # {MARKUP} | `test -f a`")]);
    fleet.reply("planner-app", serde_json::json!({ "ask": "Euros or dollars?" }));
    let dashboard = Dashboard::announced_in(&fleet.up(&["--no-auto-replan"]).ok().stdout);
    let browser = Browser::at(&fleet, &dashboard.url);
    assert_markup_is_text(browser.sees("1 thing needs you").sees("Euros or dollars?"));

    // What is being typed outlasts an update.
    browser.click("Answer").sees("Your answer").press("欧");
    fleet.armed("false", &["goal=Meanwhile"]);
    browser.sees("Meanwhile").press("元").click("Send the answer").sees("Answered A.");
    fleet.wait_for_status("app:A", "done");

    browser.sees("Supervisor idle").click("Stop").sees("Stop the supervisor?").click("Stop");
    browser.sees("Supervisor stopped");
    assert_eq!(fleet.status()["supervisor"]["alive"], false);

    assert_markup_is_text(browser.click("app").sees("TASKS\nPassed"));
    browser.has_no_errors();
    browser.click("Remove plan").click("Continue").sees("cannot be undone");
    browser.press(Browser::ESCAPE);
    assert_eq!(browser.eval("document.activeElement.textContent"), "Remove plan");
    browser.press(Browser::ENTER).click("Continue").sees("cannot be undone");
    browser.press("ap").press(Browser::ENTER).sees("to remove its plan");
    assert_eq!(fleet.standings(), ["app:A proven"]);
    browser.press("p").press(Browser::ENTER).sees("Removed the plan of app.");
    assert!(fleet.standings().is_empty());
}
