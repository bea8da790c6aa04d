//! How long Chromium takes to draw a review of 500 changed lines and one of 5,000, side by side.
//! It needs the browser that `.ci/tools` installs.

#![allow(clippy::print_stdout, clippy::unwrap_used)]

#[allow(dead_code)]
#[path = "../tests/it/support"]
mod support {
    pub mod browser;
    pub mod dashboard;
    pub mod http;
    pub mod sandbox;
    pub mod tools;

    pub use sandbox::{Sandbox, wait_for};
    pub use tools::installed;
}

use support::Sandbox;
use support::browser::Browser;
use support::dashboard::Dashboard;

const FILES: usize = 10;
const ROUNDS: usize = 11;

/// Follows a link to a review. It gives the milliseconds until every changed line is on the page
/// and the frame with them has been painted.
const OPEN: &str = "new Promise(done => {
    const started = performance.now();
    const painted = () => setTimeout(() => done(performance.now() - started));
    new MutationObserver((_, observer) => {
        if (document.querySelectorAll('.code ins, .code del').length !== LINES) return;
        observer.disconnect();
        requestAnimationFrame(painted);
    }).observe(document.body, { childList: true, subtree: true });
    location.hash = '#/run/RUN';
})";

fn main() {
    let mut sandbox = Sandbox::new();
    let runs = [500, 5000].map(|lines| (lines, run_that_changes(&mut sandbox, lines)));
    let dashboard = Dashboard::of(&sandbox);
    let browser = Browser::at(&sandbox, &dashboard.url);
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for ((lines, run), times) in runs.iter().zip(&mut times) {
            browser.click("loophook");
            support::wait_for("the overview", || {
                browser.eval("!document.querySelector('.code')") == true
            });
            let open = OPEN.replace("LINES", &lines.to_string()).replace("RUN", run);
            times.push(browser.eval(&open).as_f64().unwrap());
        }
    }
    let [small, large] = times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    });
    println!("| | 500 changed lines | 5,000 | Ratio |\n|---|---|---|---|");
    println!("| A review, drawn | {small:.0} ms | {large:.0} ms | {:.1} |", large / small);
}

/// The id of a run, in a project of its own, that rewrites five lines out of every ten. So each
/// changed line has a marked word, and the diff has half as many unchanged lines again.
fn run_that_changes(sandbox: &mut Sandbox, changed: usize) -> String {
    sandbox.project = sandbox.root.join(format!("lines-{changed}"));
    let write = |rate: u32| {
        for file in 0..FILES {
            let line = |number: usize| {
                let rate = if number % 10 < 5 { rate } else { 0 };
                format!("price_{number} = total(basket, rate={rate})\n")
            };
            sandbox.write(
                format!("part_{file}.py"),
                String::from_iter((0..changed / FILES).map(line)),
            );
        }
    };
    write(19);
    sandbox.sh("git init -q").ok();
    sandbox.commit();
    let session = format!("s{changed}");
    let arm = ["arm", "--session", &session, "--check", "grep -q rate=21 part_0.py"];
    let armed = sandbox.query(&arm);
    write(21);
    sandbox.loophook(&["check", "--session", &session]).ok();
    armed["run"]["id"].as_str().unwrap().to_owned()
}
