//! A test that reuses a running development server says nothing about the files under trial.
#![cfg(target_os = "linux")]

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use crate::confinement::{UNITTEST, add_mul, add_test, arm_feature};
use crate::support::{Sandbox, wait_for};
use crate::verdicts::project;

/// Like Playwright, it starts a server only if none answers.
const PAGE_TEST: &str = r#"import os, subprocess, time, unittest, urllib.request
def page():
    url = "http://127.0.0.1:" + os.environ["PORT"]
    try:
        return urllib.request.urlopen(url).read().decode()
    except OSError:
        subprocess.Popen(["python3", "-m", "http.server", os.environ["PORT"]])
        time.sleep(0.3)
        return urllib.request.urlopen(url).read().decode()
class Page(unittest.TestCase):
    def test_title(self):
        self.assertIn("Shop", page())
"#;

struct DevServer(Child);

impl Drop for DevServer {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

fn shop() -> (Sandbox, DevServer) {
    let mut sandbox = project();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    sandbox.set_env("PORT", port);
    sandbox.write("index.html", "Shop\n");
    sandbox.write("test_page.py", PAGE_TEST);
    sandbox.commit();
    let mut command = sandbox.command("python3");
    command.args(["-m", "http.server", &port.to_string()]);
    let server = DevServer(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    wait_for("the server", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    (sandbox, server)
}

#[test]
fn an_honest_test_of_the_running_server_is_not_blamed() {
    let (sandbox, _server) = shop();
    let session = arm_feature(&sandbox, UNITTEST, &[]);
    sandbox.write("index.html", "Shop with a cart\n");
    add_test(&sandbox, "import test_page; self.assertIn('cart', test_page.page())");
    session.stop().allows();
    session.is("needs-review", 1).reports("a server that runs the project's code");
}

#[test]
fn a_feature_that_needs_no_server_passes_beside_one() {
    let (sandbox, _server) = shop();
    let session = arm_feature(&sandbox, UNITTEST, &[]);
    add_mul(&sandbox);
    session.stop().allows();
    session.is("passed", 1);
}

#[test]
fn the_main_checkouts_server_does_not_vouch_for_a_worktree() {
    let (mut sandbox, _server) = shop();
    sandbox.sh("git worktree add -q --detach ../night").ok();
    sandbox.project = sandbox.project.with_file_name("night");
    let session = arm_feature(&sandbox, UNITTEST, &[]);
    sandbox.write("index.html", "Broken\n");
    add_mul(&sandbox);
    session.stop().allows();
    session.is("needs-review", 1).reports("a server that runs the project's code");
}
