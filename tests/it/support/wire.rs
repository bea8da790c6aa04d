//! The four wire protocols: each turns one step into an HTTP response.
//!
//! Every reply reports the same usage, so a CLI's totals can be predicted by counting requests.

use serde_json::{Value, json};

use super::model::Step;

/// What one reply costs, cache reads left out.
pub const TOKENS_PER_REPLY: u64 = INPUT - CACHED + OUTPUT;

const INPUT: u64 = 1000;
/// Part of `INPUT`.
const CACHED: u64 = 400;
const OUTPUT: u64 = 50;
/// Part of `OUTPUT`.
const REASONING: u64 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// Anthropic's, for Claude Code.
    Messages,
    /// OpenAI's, for Codex.
    Responses,
    Gemini,
    /// OpenAI's older one, for OpenCode.
    Chat,
}

pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
}

impl Response {
    pub fn json(status: u16, body: impl ToString) -> Self {
        Self::new(status, "application/json", body.to_string())
    }

    fn new(status: u16, content_type: &str, body: String) -> Self {
        Self { status, headers: vec![("Content-Type".into(), content_type.into())], body }
    }
}

enum Reply<'a> {
    Text(&'a str),
    Call(&'a str, Value),
}

impl Protocol {
    pub fn at(path: &str) -> Option<Self> {
        let path = path.split('?').next()?;
        let endings = [
            ("/messages", Self::Messages),
            ("/responses", Self::Responses),
            (":streamGenerateContent", Self::Gemini),
            ("/chat/completions", Self::Chat),
        ];
        endings.into_iter().find(|(ending, _)| path.ends_with(ending)).map(|(_, found)| found)
    }

    /// `None` for a step that sends nothing.
    pub fn render(self, step: &Step, id: usize) -> Option<Response> {
        let reply = match step {
            Step::Say(text) => Reply::Text(text),
            Step::Shell(command) => self.shell_call(command),
            Step::Tool(name, input) => Reply::Call(name, input.clone()),
            Step::Error { status, kind, message, headers } => {
                let mut response = Response::json(*status, self.error(*status, kind, message));
                response.headers.extend(headers.iter().cloned());
                return Some(response);
            }
            Step::Hang | Step::With(_) => return None,
        };
        let data = |event: &Value| format!("data: {event}\n\n");
        let named = |e: &Value| format!("event: {}\n{}", e["type"].as_str().unwrap(), data(e));
        let body = match self {
            Self::Messages => messages(reply, id).iter().map(named).collect(),
            Self::Responses => responses(reply, id).iter().map(data).collect(),
            Self::Gemini => data(&gemini(reply, id)),
            Self::Chat => chat(reply, id).iter().map(data).collect::<String>() + "data: [DONE]\n\n",
        };
        Some(Response::new(200, "text/event-stream", body))
    }

    fn shell_call(self, command: &str) -> Reply<'static> {
        let described = json!({"command": command, "description": "scripted step"});
        match self {
            Self::Messages => Reply::Call("Bash", described),
            Self::Responses => Reply::Call("exec_command", json!({"cmd": command})),
            Self::Gemini => Reply::Call("run_shell_command", json!({"command": command})),
            Self::Chat => Reply::Call("bash", described),
        }
    }

    fn error(self, status: u16, kind: &str, message: &str) -> Value {
        match self {
            Self::Messages => json!({"type": "error", "error": {"type": kind, "message": message}}),
            Self::Gemini => json!({"error": {"code": status, "status": kind, "message": message}}),
            _ => json!({"error": {"code": kind, "type": kind, "message": message}}),
        }
    }
}

fn messages(reply: Reply, id: usize) -> Vec<Value> {
    let (block, delta, stop_reason) = match reply {
        Reply::Text(text) => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": text}),
            "end_turn",
        ),
        Reply::Call(name, input) => (
            json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
    };
    let message = json!({
        "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": "scripted",
        "content": [],
        "usage": {"input_tokens": INPUT - CACHED, "cache_read_input_tokens": CACHED, "output_tokens": OUTPUT},
    });
    let usage = json!({"output_tokens": OUTPUT});
    vec![
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
}

fn responses(reply: Reply, id: usize) -> Vec<Value> {
    let item = match reply {
        Reply::Text(text) => json!({
            "type": "message", "id": format!("msg_{id}"), "role": "assistant",
            "content": [{"type": "output_text", "text": text}],
        }),
        Reply::Call(name, input) => {
            let (namespace, name) =
                name.split_once('.').map_or((None, name), |it| (Some(it.0), it.1));
            json!({
                "type": "function_call", "call_id": format!("call_{id}"), "name": name,
                "namespace": namespace, "arguments": input.to_string(),
            })
        }
    };
    let usage = json!({
        "input_tokens": INPUT, "input_tokens_details": {"cached_tokens": CACHED},
        "output_tokens": OUTPUT, "output_tokens_details": {"reasoning_tokens": REASONING},
        "total_tokens": INPUT + OUTPUT,
    });
    let id = format!("resp_{id}");
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ]
}

fn gemini(reply: Reply, id: usize) -> Value {
    let part = match reply {
        Reply::Text(text) => json!({"text": text}),
        Reply::Call(name, input) => json!({"functionCall": {"name": name, "args": input}}),
    };
    json!({
        "responseId": format!("resp_{id}"),
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": INPUT, "cachedContentTokenCount": CACHED,
            "candidatesTokenCount": OUTPUT - REASONING, "thoughtsTokenCount": REASONING,
            "totalTokenCount": INPUT + OUTPUT,
        },
    })
}

fn chat(reply: Reply, id: usize) -> Vec<Value> {
    let (delta, finish) = match reply {
        Reply::Text(text) => (json!({"content": text}), "stop"),
        Reply::Call(name, input) => {
            let call = json!({
                "index": 0, "id": format!("call_{id}"), "type": "function",
                "function": {"name": name, "arguments": input.to_string()},
            });
            (json!({"tool_calls": [call]}), "tool_calls")
        }
    };
    let usage = json!({
        "prompt_tokens": INPUT, "prompt_tokens_details": {"cached_tokens": CACHED},
        "completion_tokens": OUTPUT, "completion_tokens_details": {"reasoning_tokens": REASONING},
        "total_tokens": INPUT + OUTPUT,
    });
    vec![
        json!({"choices": [{"index": 0, "delta": delta}]}),
        json!({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage}),
    ]
}
