//! A scripted model on loopback, for the real agent CLIs to talk to.
//!
//! Each request is answered with the next step of a script, and with "done" once the script
//! has run out. Requests that offer no tools are a CLI's own side calls (titles, summaries):
//! they get a fixed reply and use up no step.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::Sandbox;
use super::wire::{Protocol, Response};

#[derive(Clone)]
pub enum Step {
    Say(String),
    Shell(String),
    Tool(String, Value),
    Error { status: u16, kind: String, message: String, headers: Vec<(String, String)> },
    Hang,
    With(Arc<dyn Fn(&Request) -> Step + Send + Sync>),
}

/// Ends the turn with this text.
pub fn say(text: impl Into<String>) -> Step {
    Step::Say(text.into())
}

/// Calls the CLI's shell tool, whatever its name is.
pub fn shell(command: impl Into<String>) -> Step {
    Step::Shell(command.into())
}

pub fn write(sandbox: &Sandbox, path: &str, content: &str) -> Step {
    tool("Write", json!({ "file_path": sandbox.project.join(path), "content": content }))
}

pub fn tool(name: &str, input: Value) -> Step {
    Step::Tool(name.to_owned(), input)
}

/// An HTTP error, such as `api_error(429, "rate_limit_error")`. Most CLIs retry, and each
/// retry takes a step.
pub fn api_error(status: u16, kind: &str) -> Step {
    api_error_with(status, kind, "scripted", &[])
}

pub fn api_error_with(status: u16, kind: &str, message: &str, headers: &[(&str, &str)]) -> Step {
    let headers = headers.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    Step::Error { status, kind: kind.into(), message: message.into(), headers }
}

/// Never answers.
pub fn hang() -> Step {
    Step::Hang
}

/// Chooses the step when the request arrives. The function may block; other requests go on.
pub fn with(choose: impl Fn(&Request) -> Step + Send + Sync + 'static) -> Step {
    Step::With(Arc::new(choose))
}

#[derive(Clone, Debug)]
pub struct Request {
    pub protocol: Protocol,
    pub body: Value,
    /// The text that chose this request's script; `None` for the main script.
    pub route: Option<String>,
}

impl Request {
    /// All the text in the conversation so far, without the system prompt.
    pub fn heard(&self) -> String {
        text_of(self.messages())
    }

    /// What has been added since the model last spoke.
    pub fn latest(&self) -> String {
        text_of(self.messages().rsplit(is_from_model).next().unwrap_or_default())
    }

    /// The system prompt, and the messages before the model first spoke.
    pub fn opening(&self) -> String {
        let system = ["system", "instructions", "systemInstruction"].map(|key| &self.body[key]);
        let first = self.messages().iter().take_while(|message| !is_from_model(message));
        text_of(system.into_iter().chain(first))
    }

    fn messages(&self) -> &[Value] {
        let list = ["messages", "input", "contents"].iter().find_map(|k| self.body[k].as_array());
        list.map_or(&[], Vec::as_slice)
    }
}

fn is_from_model(message: &Value) -> bool {
    matches!(message["role"].as_str(), Some("assistant" | "model"))
        || message["type"] == "function_call"
}

/// Every string inside the values, a line each, so that tests need not think of JSON escapes.
fn text_of<'a>(values: impl IntoIterator<Item = &'a Value>) -> String {
    let text = |value: &Value| match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => text_of(items.iter().collect::<Vec<_>>()),
        Value::Object(fields) => text_of(fields.values().collect::<Vec<_>>()),
        _ => String::new(),
    };
    values.into_iter().map(text).collect()
}

#[derive(Default)]
struct Scripts {
    main: VecDeque<Step>,
    routes: Vec<(String, VecDeque<Step>)>,
    requests: Vec<Request>,
}

#[derive(Default)]
struct Shared {
    scripts: Mutex<Scripts>,
    closed: AtomicBool,
}

pub struct Model {
    address: SocketAddr,
    shared: Arc<Shared>,
}

impl Model {
    pub fn new(steps: impl IntoIterator<Item = Step>) -> Self {
        assert_offline();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self { address: listener.local_addr().unwrap(), shared: Arc::default() };
        model.scripts().main.extend(steps);
        let shared = Arc::clone(&model.shared);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if shared.closed.load(Ordering::Relaxed) {
                    break;
                }
                let shared = Arc::clone(&shared);
                std::thread::spawn(move || serve(&stream, &shared));
            }
        });
        model
    }

    /// Gives a script of their own to the conversations whose [`Request::opening`] holds
    /// `text`: a subagent, or a separate session. The first route that matches wins.
    pub fn route(self, text: &str, steps: impl IntoIterator<Item = Step>) -> Self {
        self.scripts().routes.push((text.to_owned(), steps.into_iter().collect()));
        self
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The requests that took the main script, in order.
    pub fn requests(&self) -> Vec<Request> {
        self.requests_where(None)
    }

    pub fn requests_to(&self, route: &str) -> Vec<Request> {
        self.requests_where(Some(route))
    }

    /// The conversation as of the main script's last request.
    pub fn heard(&self) -> String {
        self.requests().last().map(Request::heard).unwrap_or_default()
    }

    pub fn heard_by(&self, route: &str) -> String {
        self.requests_to(route).last().map(Request::heard).unwrap_or_default()
    }

    fn requests_where(&self, route: Option<&str>) -> Vec<Request> {
        self.scripts().requests.iter().filter(|r| r.route.as_deref() == route).cloned().collect()
    }

    fn scripts(&self) -> std::sync::MutexGuard<'_, Scripts> {
        self.shared.scripts.lock().unwrap()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.shared.closed.store(true, Ordering::Relaxed);
        let _wakes_the_listener = TcpStream::connect(self.address);
    }
}

/// No real CLI may run where it could reach a real service.
fn assert_offline() {
    let table = std::fs::read_to_string("/proc/net/dev").unwrap_or_default();
    let interfaces: Vec<_> =
        table.lines().filter_map(|line| Some(line.split_once(':')?.0.trim())).collect();
    assert_eq!(
        interfaces,
        ["lo"],
        "run this test under .ci/offline, where loopback is all there is"
    );
}

fn serve(mut stream: &TcpStream, shared: &Shared) -> io::Result<()> {
    let (path, body) = read_request(stream)?;
    let response = match Protocol::at(&path) {
        Some(protocol) => answer(Request { protocol, body, route: None }, shared),
        None if path.contains("count_tokens") => Some(Response::json(200, r#"{"input_tokens":1}"#)),
        None => Some(Response::json(404, "{}")),
    };
    let Some(Response { status, headers, body }) = response else {
        return io::copy(&mut stream, &mut io::sink()).map(drop);
    };
    let headers: String =
        headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let length = body.len();
    let head = format!("HTTP/1.1 {status} Scripted\r\n{headers}Content-Length: {length}\r\n");
    stream.write_all(format!("{head}Connection: close\r\n\r\n{body}").as_bytes())
}

fn read_request(stream: &TcpStream) -> io::Result<(String, Value)> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    let length = head
        .iter()
        .find_map(|line| line.to_lowercase().strip_prefix("content-length:")?.trim().parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;
    Ok((path.to_owned(), serde_json::from_slice(&body).unwrap_or_default()))
}

fn answer(mut request: Request, shared: &Shared) -> Option<Response> {
    // Never reset, so that ids stay unique when a session is resumed on another model.
    static SERVED: AtomicUsize = AtomicUsize::new(0);
    let id = SERVED.fetch_add(1, Ordering::Relaxed);
    if request.body["tools"].as_array().is_none_or(Vec::is_empty) {
        return request.protocol.render(&say("ok"), id);
    }
    let opening = request.opening();
    let mut step = {
        let Scripts { main, routes, requests } = &mut *shared.scripts.lock().unwrap();
        let routed = routes.iter_mut().find(|(text, _)| opening.contains(text.as_str()));
        request.route = routed.as_ref().map(|(text, _)| text.clone());
        requests.push(request.clone());
        routed.map_or(main, |(_, steps)| steps).pop_front().unwrap_or_else(|| say("done"))
    };
    while let Step::With(choose) = &step {
        step = choose(&request);
    }
    request.protocol.render(&step, id)
}
