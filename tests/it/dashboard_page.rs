//! The review of a run of ten files that the real Claude Code made, on a desktop and on a phone.
//!
//! The agent and the browser are heavy, so one test makes the run and every function looks at it.

use std::path::Path;

use serde_json::{Value, json};

use crate::approval::CHECK;
use crate::support::{Browser, Dashboard, Sandbox, Session, say, shell, tool, wait_for, write};

const DESKTOP: u32 = 1280;
const PHONE: u32 = 360;

const REQUEST: &str = "Add coupons to the shop
- A coupon takes its share off the total
- An unknown coupon is refused
- Shipping is free from 80 euros
- The order stores its coupon";

const REPORT: &str = "Coupons work in the cart and on the receipt. \
I have not run the migration, since there is no database here.
DECISION: The threshold for free shipping applies after the discount.";

const REVIEW: &str = "\
MET: A coupon takes its share off the total | test: test_a_coupon_comes_off_the_total
MET: An unknown coupon is refused | test: test_an_unknown_coupon_is_refused
MET: Shipping is free from 80 euros | test: test_the_fee_by_subtotal
MET: The order stores its coupon | read: migrations/002_coupons.sql
NOTE: Coupon codes are case-sensitive.
VERDICT: APPROVE";

fn run_of_ten_files(sandbox: &Sandbox) -> Session<'_> {
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/coupons");
    sandbox.sh(&format!("cp -R '{}'/before/. .", fixture.display())).ok();
    sandbox.loophook(&["install", "--project"]).ok();
    sandbox.loophook(&["new", "build", "--check", CHECK, "--set", "checker=true"]).ok();
    sandbox.commit();

    let mut maker = Vec::new();
    let listed = sandbox.sh(&format!("cd '{}'/after && find * -type f", fixture.display())).ok();
    for path in listed.stdout.lines() {
        if sandbox.exists(path) {
            maker.push(tool("Read", json!({ "file_path": sandbox.project.join(path) })));
        }
        maker.push(write(sandbox, path, &sandbox.read(fixture.join("after").join(path))));
    }
    let checker = json!({
        "subagent_type": "loop-checker", "description": "Check", "prompt": "Check it.",
        "run_in_background": false,
    });
    maker.extend([
        shell("loophook declare 'An order of 60 euros now pays for shipping'"),
        say(REPORT),
        tool("Agent", checker),
        say("The checker has approved."),
    ]);
    let agent = sandbox.claude(&format!("/me:loop:build {REQUEST}"), maker);
    let run = agent.route("You are the checker", [say(REVIEW)]).run();
    let session = sandbox.session(&run.session());
    session.is("needs-review", 1);
    session
}

#[test]
#[ignore = "needs Chromium and Claude Code"]
fn a_run_of_ten_files_is_read_and_approved() {
    let mut sandbox = Sandbox::named("shop");
    sandbox.use_tools();
    let session = run_of_ten_files(&sandbox);
    let dashboard = Dashboard::of(&sandbox);
    let browser = Browser::at(&sandbox, &dashboard.url);
    for width in [PHONE, DESKTOP] {
        browser.set_width(width);
        browser.click("loophook").sees("1 thing needs you").click("Review").sees("+FIXED = {");
        follows_the_summary(&browser, &session);
        shows_the_tests_of_a_requirement(&browser);
        marks_the_changed_words_of_a_long_old_test(&browser);
        steps_through_the_marks(&browser);
        keeps_approve_in_view(&browser);
    }
    browser.has_no_errors();
    cancels_a_slow_approval(&browser, &session);
    refuses_files_that_it_has_not_shown(&browser, &session);
    tells_of_a_failed_approval(&browser, &session);
    browser.set_width(PHONE);
    approves_by_keyboard(&browser, &session);
}

/// The text of each element that a selector finds.
fn texts(browser: &Browser, selector: &str) -> Vec<String> {
    let found = format!("[...document.querySelectorAll('{selector}')].map(e => e.textContent)");
    serde_json::from_value(browser.eval(&found)).unwrap()
}

fn focus(browser: &Browser) -> Value {
    browser.eval("document.activeElement.textContent")
}

/// Whether an element is on the screen, with nothing in front of it.
fn is_in_view(browser: &Browser, element: &str) -> bool {
    let script = format!(
        "(e => (r => e.contains(document.elementFromPoint(r.x + r.width / 2, r.y + r.height / 2)))
            (e.getBoundingClientRect()))({element})"
    );
    browser.eval(&script) == true
}

/// The page may have caught the files between two edits, and then offers the button again.
fn shows_what_changed(browser: &Browser, last_edit: &str) {
    wait_for(last_edit, || {
        browser.eval("document.querySelector('[data-key=\"Show what changed\"]')?.click()");
        texts(browser, ".file ins").iter().any(|line| line.contains(last_edit))
    });
}

fn follows_the_summary(browser: &Browser, session: &Session) {
    let summary = session.summary();
    let titles = summary.lines().filter_map(|line| line.strip_prefix("## "));
    let mut titles: Vec<_> = titles.take_while(|title| *title != "Last evidence").collect();
    titles.retain(|title| !["The whole change", "The request"].contains(title));
    assert_eq!(texts(browser, ".review > section > h2"), titles);
    for fact in ["I have not run the migration", "case-sensitive", "after the discount"] {
        session.reports(fact);
        browser.sees(fact);
    }
    browser.sees(REQUEST).sees("10 files");
    assert_eq!(texts(browser, "h1"), ["Add coupons to the shop"]);
    let needs = texts(browser, ".verdict li");
    assert!(needs[0].starts_with("tests/test_shipping.py:"), "{needs:?}");
}

fn shows_the_tests_of_a_requirement(browser: &Browser) {
    assert_eq!(texts(browser, ".requirement .status"), ["Shown", "Shown", "Shown", "Read"]);
    assert!(texts(browser, ".requirements .code").is_empty());
    browser.eval("document.querySelectorAll('.requirement')[1].focus()");
    let sources = texts(browser.press(Browser::ENTER), ".requirements .code");
    assert!(sources.len() == 1 && sources[0].contains("discount(2000, \"FREE\")"), "{sources:?}");
}

fn marks_the_changed_words_of_a_long_old_test(browser: &Browser) {
    assert_eq!(texts(browser, ".old-test del mark, .old-test ins mark"), ["0", "500"]);
    assert!(texts(browser, ".file[data-key$=\"shop/shipping.py\"] mark") == ["5000", "8000"]);
    let hidden = "[document.documentElement, ...document.querySelectorAll('main *')]
        .filter(e => e.clientWidth > 0 && e.scrollWidth > e.clientWidth + 1).map(e => e.className)";
    assert_eq!(browser.eval(hidden), json!([]));
}

fn steps_through_the_marks(browser: &Browser) {
    let marked = texts(browser, "ins.marked");
    let marked: Vec<_> = marked.iter().map(|line| line[1..].trim()).collect();
    assert_eq!(marked[..2], ["amount = FIXED[coupon]", "return min(amount, subtotal)"]);
    assert!(marked.contains(&"lines.append(f\"Coupon {coupon}\")"), "{marked:?}");
    assert!(!marked.contains(&"return subtotal * PERCENT[coupon] // 100"), "{marked:?}");

    // A file that the reader has folded is opened again for its mark.
    let labels = texts(browser, ".flag");
    browser.click("shop/receipt.py");
    assert!(texts(browser, ".flag").len() < labels.len());
    for (label, number) in labels.iter().zip(1..) {
        assert_eq!(focus(browser.press("n")), **label);
        assert_eq!(texts(browser, ".stepper .status"), [format!("{number} of {}", labels.len())]);
        wait_for("the mark", || is_in_view(browser, "document.activeElement"));
    }
    assert_eq!(focus(browser.press("n")), labels[0]);
    assert_eq!(focus(browser.press("p")), *labels[labels.len() - 1]);
    assert_eq!(focus(browser.click("Show in the diff")), *labels[labels.len() - 1]);
}

fn keeps_approve_in_view(browser: &Browser) {
    for top in ["0", "document.body.scrollHeight"] {
        browser.eval(&format!("scrollTo(0, {top})"));
        assert!(is_in_view(browser, "document.querySelector('.controls .primary')"), "{top}");
    }
}

fn cancels_a_slow_approval(browser: &Browser, session: &Session) {
    let sandbox = session.sandbox;
    sandbox.write(sandbox.home.join("slow"), "");
    browser.click("Approve").sees("Approve this work?").click("Approve");
    wait_for("the check", || sandbox.exists("../home/waiting"));
    browser.click("Cancel");
    wait_for("the check's end", || !session.folder().join("check.mark").exists());
    sandbox.sh("rm ~/slow").ok();
    session.is("needs-review", 1);
}

fn refuses_files_that_it_has_not_shown(browser: &Browser, session: &Session) {
    session.sandbox.edit("s 8000 800000 shop/shipping.py; a 'SECRET = 1' shop/extra.py");
    browser.sees("Stale").sees("Files have changed while this page was open");
    browser.click("Approve").sees("Approve this work?").click("Approve");
    browser.sees("changed after they were shown: shop/extra.py, shop/shipping.py");
    session.is("needs-review", 1);
    shows_what_changed(browser.click("Cancel"), "+SECRET = 1");
    browser.sees(">= 800000");
}

fn tells_of_a_failed_approval(browser: &Browser, session: &Session) {
    session.sandbox.edit("s 500 501 shop/shipping.py");
    shows_what_changed(browser, "+FEE = 501");
    browser.click("Approve").sees("This covers what has changed").click("Approve");
    browser.sees("Nothing is approved").click("Cancel").sees("an approval failed");
    assert!(!texts(browser, ".verdict .lead")[0].contains("is green"));
    browser.click("Timeline").click("Log").sees("501 != 500");
    assert_eq!(texts(browser, ".notes .status"), ["Needs review"]);
}

fn approves_by_keyboard(browser: &Browser, session: &Session) {
    session.sandbox.edit("s 501 500 shop/shipping.py; s 800000 9000 shop/shipping.py");
    shows_what_changed(browser, ">= 9000");
    wait_for("the focus", || focus(browser.press(Browser::TAB)) == "Approve");
    browser.press(Browser::ENTER).sees("Approve this work?").press(Browser::ESCAPE);
    assert_eq!(focus(browser), "Approve");
    browser.press(Browser::ENTER).sees("Approve this work?");
    wait_for("the focus", || focus(browser.press(Browser::TAB)) == "Approve");
    browser.press(Browser::ENTER).sees("It has passed.").sees("a person has approved");
    session.is("passed", 1);
    assert_eq!(texts(browser, ".verdict .badge"), ["Passed"]);
    assert_eq!(browser.eval("document.activeElement.closest('main') !== null"), true);
    let plotted = browser.eval("document.querySelector('.plot').ariaLabel");
    assert_eq!(plotted, "Baseline: 2, Pass 1: 5, Approval: 5");
}
