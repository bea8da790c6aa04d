//! Debian's Chromium, headless, over WebDriver. Clicks and keys are real input events.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::{Sandbox, http, installed, wait_for};

const FLAGS: [&str; 8] = [
    "--headless",
    "--window-size=1280,900",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
];

pub struct Browser {
    driver: Child,
    port: u16,
    /// The session's path.
    session: String,
}

impl Browser {
    pub const TAB: &str = "\u{e004}";
    pub const ESCAPE: &str = "\u{e00c}";
    pub const ENTER: &str = "\u{e007}";

    pub fn at(sandbox: &Sandbox, url: &str) -> Self {
        let mut command = sandbox.command(installed("chromedriver"));
        let mut driver = command.arg("--port=0").stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(driver.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
        let port = lines.find_map(|line| {
            line.split_once("successfully on port ")?.1.trim_end_matches('.').parse().ok()
        });
        let mut browser = Self { driver, port: port.unwrap(), session: "/session".into() };

        // Chromium will not start as root with its sandbox on.
        let is_root = sandbox.sh("id -u").stdout.trim() == "0";
        let flags: Vec<_> = FLAGS.into_iter().chain(is_root.then_some("--no-sandbox")).collect();
        let wanted = json!({
            "goog:chromeOptions": { "binary": installed("chromium"), "args": flags },
            "goog:loggingPrefs": { "browser": "SEVERE" },
        });
        let session = browser.call("", json!({ "capabilities": { "alwaysMatch": wanted } }));
        browser.session = format!("/session/{}", session["sessionId"].as_str().unwrap());
        browser.go(url);
        browser
    }

    fn try_call(&self, command: &str, arguments: Value) -> Result<Value, String> {
        let request = format!("POST {}{command}", self.session);
        let response = http::send(self.port, &request, &[], &arguments.to_string()).unwrap();
        if response.status == 200 {
            Ok(response.json()["value"].take())
        } else {
            Err(response.body)
        }
    }

    #[track_caller]
    fn call(&self, command: &str, arguments: Value) -> Value {
        self.try_call(command, arguments).unwrap()
    }

    pub fn go(&self, url: &str) {
        self.call("/url", json!({ "url": url }));
    }

    #[track_caller]
    pub fn eval(&self, expression: &str) -> Value {
        self.call("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    /// Waits until the text can be seen on the page.
    #[track_caller]
    #[expect(clippy::print_stdout, reason = "a failing test shows what the page held")]
    pub fn sees(&self, text: &str) -> &Self {
        let mut last = Value::Null;
        wait_for(text, || {
            let page = self.eval("document.body.innerText");
            if page != last {
                println!("Waiting for {text:?} in {page}");
            }
            last = page;
            last.as_str().unwrap().contains(text)
        });
        self
    }

    /// Clicks the last button or link with this text, which is the dialog's if one is open.
    #[track_caller]
    pub fn click(&self, text: &str) -> &Self {
        let path = format!("(//button[.='{text}'] | //a[.='{text}'])[last()]");
        let click = || {
            let found = self.try_call("/element", json!({ "using": "xpath", "value": path }))?;
            let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
            // WebDriver would not scroll to an element that lies under a fixed bar.
            let script = "arguments[0].scrollIntoView({ block: 'center' })";
            self.try_call("/execute/sync", json!({ "script": script, "args": [found] }))?;
            self.try_call(&format!("/element/{id}/click"), json!({}))
        };
        wait_for(text, || click().is_ok());
        self
    }

    /// Types into whatever has the focus.
    pub fn press(&self, keys: &str) -> &Self {
        let strokes = keys.chars().flat_map(|key| {
            ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key.to_string() }))
        });
        let keyboard = json!({ "type": "key", "id": "k", "actions": strokes.collect::<Vec<_>>() });
        self.call("/actions", json!({ "actions": [keyboard] }));
        self
    }

    pub fn set_width(&self, width: u32) {
        let params =
            json!({ "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false });
        let command = json!({ "cmd": "Emulation.setDeviceMetricsOverride", "params": params });
        self.call("/goog/cdp/execute", command);
    }

    /// Asserts that no script failed, and that nothing ran into the content security policy.
    #[track_caller]
    pub fn has_no_errors(&self) {
        assert_eq!(self.call("/se/log", json!({ "type": "browser" })), json!([]));
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = http::send(self.port, &format!("DELETE {}", self.session), &[], "");
        let _ = (self.driver.kill(), self.driver.wait());
    }
}
