//! An approval belongs to the files that the person saw.

use serde_json::{Value, json};

use crate::support::{Dashboard, Sandbox, Session, http, wait_for};

const SHOP: &str = "# A shop.\ndef shipping(total):\n    return 0 if total >= 50 else 5\n";
const TESTS: &str = "import unittest
import shop

class Shop(unittest.TestCase):
    def test_shipping(self):
        self.assertEqual(shop.shipping(60), 0)
";

/// While `~/slow` exists, the check waits, and leaves `~/waiting` to say so.
pub const CHECK: &str =
    "while test -e ~/slow; do echo $$ > ~/waiting; sleep 0.1; done; python3 -B -m unittest -v";

pub fn shop() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("shop.py", SHOP);
    sandbox.write("test_shop.py", TESTS);
    sandbox.commit();
    sandbox
}

/// A run that raises a threshold from 50 to 80, changes its old test, and needs review.
pub fn small_run<'a>(sandbox: &'a Sandbox, more_work: &str, flags: &[&str]) -> Session<'a> {
    let session = sandbox.session("s1");
    session.run(&[&["arm", "--check", CHECK, "--request", "Free from 80"], flags].concat()).ok();
    sandbox.edit(&format!("s 50 80 shop.py; s '60), 0' '60), 5' test_shop.py; {more_work}"));
    session.run(&["declare", "The threshold is new"]).ok();
    session.stop().allows();
    session.is("needs-review", 1);
    session
}

fn journal(session: &Session) -> String {
    session.sandbox.read(session.folder().join("journal.jsonl"))
}

fn approval(session: &Session) -> Value {
    json!({ "action": "approve", "run": session.status()["id"] })
}

#[test]
fn the_page_cannot_approve_files_that_it_did_not_show_and_the_command_names_them() {
    let sandbox = shop();
    let session = small_run(&sandbox, "", &["--set", "summary=DONE.md"]);
    let dashboard = Dashboard::of(&sandbox);
    let before = journal(&session);
    let address = format!("/api/runs/{}", session.status()["id"].as_str().unwrap());
    let mut of_shown_tree = approval(&session);
    of_shown_tree["tree"] = dashboard.get(&address).json()["review"]["files"]["trees"]["to"].take();
    sandbox.edit("s 80 8000 shop.py; a 'x = 1' extra.py");

    for action in [&of_shown_tree, &approval(&session)] {
        let said = dashboard.act(action).is(409).body;
        assert!(said.contains("changed after they were shown: extra.py, shop.py."), "{said}");
    }
    of_shown_tree["tree"] = "--output=x".into();
    dashboard.act(&of_shown_tree).is(422);
    assert_eq!(journal(&session), before);

    let said = sandbox.loophook(&["approve"]).ok();
    said.says("changed since the verdict, and judged too: extra.py, shop.py\n");
    session.is("passed", 1);
}

#[test]
fn approving_absent_work_changes_nothing() {
    let to_branch = "git switch -qc work; git add -A; git commit -qm work; git switch -q main";
    let diverged = format!("{to_branch}; s 'A shop' 'Our shop' shop.py; git commit -qam mine");
    let sandbox = shop();
    let session = small_run(&sandbox, "a 'x = 1' extra.py", &[]);
    let before = journal(&session);
    for (away, back) in [
        ("git stash -q", "git stash pop -q"),
        ("git stash -qu", "git stash pop -q"),
        (&diverged, "git switch -q work"),
    ] {
        sandbox.edit(away);
        for _twice in 0..2 {
            sandbox.loophook(&["approve"]).exits(1).says("work is no longer in").says("shop.py");
        }
        assert_eq!(journal(&session), before, "{away}");
        sandbox.edit(back);
    }
    sandbox.loophook(&["approve"]).ok().never_says("changed since");
    session.is("passed", 1);
}

#[test]
fn work_that_a_person_has_trimmed_or_retuned_is_not_absent() {
    for edit in ["rm extra.py", "s 80 90 shop.py; a '# Tuned.' test_shop.py; rm extra.py"] {
        let sandbox = shop();
        let session = small_run(&sandbox, "a 'x = 1' extra.py", &[]);
        sandbox.edit(edit);
        sandbox.loophook(&["approve"]).ok().says("judged too: extra.py");
        session.is("passed", 1);
    }
}

#[test]
fn a_failed_approval_is_in_the_record_and_accepts_nothing() {
    let sandbox = shop();
    let session = small_run(&sandbox, "", &[]);
    sandbox.edit("s 'else 5' 'else 6' shop.py");
    sandbox.loophook(&["approve"]).exits(1).says("nothing is approved, since the check is not");
    let log = sandbox.loophook(&["log"]).ok().says("an approval failed: the check is not green");
    log.never_says("a person approved");
    sandbox.loophook(&["log", "--pass", "1"]).ok().says("6 != 5");
    sandbox.loophook(&["status"]).says("an approval failed");
    session.is("needs-review", 1);

    sandbox.edit("s 'else 6' 'else 5' shop.py");
    sandbox.loophook(&["approve"]).ok();
    sandbox.loophook(&["status"]).never_says("an approval failed");
    let events = sandbox.query(&["log"])["events"].take();
    let mut events = events.as_array().unwrap().iter();
    let failure = events.find(|event| event["event"] == "approval-failed").unwrap();
    let red_log = session.folder().join(failure["checks"][0]["log"].as_str().unwrap());
    assert!(sandbox.read(red_log).contains("6 != 5"));
}

#[test]
fn an_approval_ends_with_its_connection() {
    let sandbox = shop();
    let session = small_run(&sandbox, "", &[]);
    let (dashboard, before) = (Dashboard::of(&sandbox), journal(&session));
    sandbox.write(sandbox.home.join("slow"), "");
    let authorization = format!("Bearer {}", dashboard.token());
    let (headers, body) = ([("Authorization", &*authorization)], approval(&session).to_string());
    let connection = http::open(dashboard.port, "POST /api/actions", &headers, &body).unwrap();
    wait_for("the check", || sandbox.exists("../home/waiting"));
    drop(connection);
    wait_for("the check's end", || !session.folder().join("check.mark").exists());
    assert_eq!(journal(&session), before);

    sandbox.sh("rm ~/slow").ok();
    dashboard.act(&approval(&session)).is(200);
    session.is("passed", 1);
}

#[test]
fn a_file_that_changes_while_the_page_approves_is_not_passed() {
    let sandbox = shop();
    let session = small_run(&sandbox, "", &[]);
    let dashboard = Dashboard::of(&sandbox);
    sandbox.write(sandbox.home.join("slow"), "");
    std::thread::scope(|scope| {
        let reply = scope.spawn(|| dashboard.act(&approval(&session)));
        wait_for("the check", || sandbox.exists("../home/waiting"));
        sandbox.edit("s 80 8000 shop.py; rm ~/slow");
        assert!(reply.join().unwrap().is(409).body.contains("shown: shop.py"));
    });
    session.is("needs-review", 1);
}
