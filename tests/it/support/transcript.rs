//! What loophook says in a sandbox, held against a file in `tests/it/snapshots`.
//!
//! `INSTA_UPDATE=always cargo test` rewrites those files; read their diff before committing it.

use serde_json::Value;

use super::{Reply, Sandbox, Session};

impl Sandbox {
    /// From here on, keeps the output of each `loophook` command and each answer of the hook.
    pub fn start_transcript(&self) {
        *self.transcript.lock().unwrap() = Some(String::new());
    }

    /// Ends the transcript, and compares it with the snapshot of this name.
    #[track_caller]
    pub fn assert_transcript(&self, name: &str) {
        let transcript = self.transcript.lock().unwrap().take().expect("a started transcript");
        let mut settings = insta::Settings::clone_current();
        settings.set_snapshot_path("../snapshots");
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        self.mask(&mut settings);
        settings.bind(|| insta::assert_snapshot!(name, transcript));
    }

    /// Hides whatever differs between two runs, or two machines.
    fn mask(&self, settings: &mut insta::Settings) {
        // Markdown and JSON put a backslash before some characters of a path.
        let escapable = |c: char| format!(r"\\?{}", regex::escape(&c.to_string()));
        let root: String = self.root.to_str().unwrap().chars().map(escapable).collect();
        let span = r"(?:\d+(?:ms|h|m|s))+";
        for (pattern, mask) in [
            (&*root, "[ROOT]"),
            (r"confined (?:by|only by) [^\n\x22]*", "confined [AS THIS MACHINE CAN]"),
            (r"\d{8}-\d{6}-\d{3}[0-9a-f]{4}", "[RUN]"),
            (r"\[RUN\]-\w{6}\b", "[RUN]-[COPY]"),
            (r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?Z?)?", "[TIME]"),
            (r"\d{4}-\d\d-\d\d", "[DATE]"),
            (r"\b[0-9a-f]{12,}\b", "[HASH]"),
            (r"tree [0-9a-f]{8}\b", "tree [HASH]"),
            (&format!("Time: {span}"), "Time: [SPAN]"),
            (&format!("{span} went by"), "[SPAN] went by"),
            (r#""millis": \d+"#, r#""millis": [SPAN]"#),
            // Bash names the line of a `-c` command only since 5.1.
            (r"(?:/\S*/)?bash: (?:line \d+: )?", "bash: "),
        ] {
            settings.add_filter(pattern, mask);
        }
    }

    pub(super) fn transcribe_reply(&self, event: &str, reply: Reply) -> Reply {
        if !reply.0.is_null() {
            self.transcribe(&format!("{event} hook"), &fields("", &reply.0));
        }
        reply
    }
}

impl Session<'_> {
    /// Adds `EXIT_SUMMARY.md` to the transcript.
    #[track_caller]
    pub fn transcribe_summary(&self) -> &Self {
        self.sandbox.transcribe("EXIT_SUMMARY.md", &self.summary());
        self
    }
}

/// JSON with its strings unescaped, so that prose is compared line by line.
fn fields(key: &str, value: &Value) -> String {
    match value {
        Value::Object(object) => object.iter().map(|(key, value)| fields(key, value)).collect(),
        Value::String(text) if text.contains('\n') => format!("[{key}]\n{text}\n"),
        Value::String(text) => format!("[{key}] {text}\n"),
        other => format!("[{key}] {other}\n"),
    }
}
