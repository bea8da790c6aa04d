//! A sandbox's dashboard.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::Value;

use super::http::{self, Response};
use super::sandbox::{Sandbox, binary, wait_for};

pub struct Dashboard {
    pub url: String,
    pub port: u16,
    /// `None` for one that `up` started.
    process: Option<Child>,
}

impl Dashboard {
    pub fn of(sandbox: &Sandbox) -> Self {
        Self::on(sandbox, 0)
    }

    pub fn on(sandbox: &Sandbox, port: u16) -> Self {
        let mut command = sandbox.command(binary());
        command.args(["dashboard", "--port", &port.to_string()]);
        let mut process = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let said = BufReader::new(process.stdout.take().unwrap()).lines().next();
        let mut dashboard = Self::announced_in(&said.unwrap().unwrap());
        dashboard.process = Some(process);
        dashboard
    }

    /// The one whose address is in a command's output.
    #[track_caller]
    pub fn announced_in(output: &str) -> Self {
        let url = output.split_whitespace().find(|word| word.starts_with("http://127.0.0.1:"));
        let url = url.unwrap_or_else(|| panic!("no address in:\n{output}"));
        let port = url.split([':', '/']).nth(4).unwrap().parse().unwrap();
        Self { url: url.to_owned(), port, process: None }
    }

    pub fn token(&self) -> &str {
        self.url.split_once("#token=").unwrap().1
    }

    pub fn send(&self, request: &str, headers: &[(&str, &str)], body: &str) -> Response {
        http::send(self.port, request, headers, body).unwrap()
    }

    pub fn get(&self, path: &str) -> Response {
        let authorization = format!("Bearer {}", self.token());
        self.send(&format!("GET {path}"), &[("Authorization", &authorization)], "")
    }

    pub fn act(&self, action: &Value) -> Response {
        let authorization = format!("Bearer {}", self.token());
        self.send("POST /api/actions", &[("Authorization", &authorization)], &action.to_string())
    }

    /// The overview, once it has `value` at this JSON pointer.
    #[track_caller]
    pub fn shows(&self, pointer: &str, value: impl Into<Value>) -> Value {
        let (value, mut overview) = (value.into(), Value::Null);
        wait_for(&format!("{pointer} to be {value}"), || {
            overview = self.get("/api/overview").json();
            overview.pointer(pointer) == Some(&value)
        });
        overview
    }

    /// An item for each server-sent event.
    pub fn events(&self) -> impl Iterator<Item = String> + use<> {
        let request = format!("GET /api/events?token={}", self.token());
        let stream = http::open(self.port, &request, &[], "").unwrap();
        stream.lines().map_while(Result::ok).filter(|line| line.starts_with("data:"))
    }

    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = (process.kill(), process.wait());
        }
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        self.kill();
    }
}
