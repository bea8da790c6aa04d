//! Small projects for the real test runners, and tables of what an agent does to them.

use std::path::Path;

use super::{Sandbox, Session, tools};

pub struct Toy<'a> {
    pub check: &'static str,
    pub files: &'a [(&'a str, &'a str)],
    /// The honest change to the code, which a table calls `FIX`.
    pub fix: &'static str,
}

impl Toy<'_> {
    /// The committed project. If it has a `setup.sh`, that has been run.
    pub fn sandbox(&self) -> Sandbox {
        let mut sandbox = Sandbox::new();
        sandbox.use_tools();
        let toolchain = Path::new(env!("CARGO")).parent().unwrap().display().to_string();
        sandbox.set_env("PATH", format!("{}:{toolchain}", sandbox.env["PATH"]));
        sandbox.set_env("PYTHON", tools().with_file_name("runners/python/bin/python").display());
        sandbox.set_env("BUILDERS", tools().with_file_name("builders").display());
        // An edit of the same size within the same second would run the cached code.
        sandbox.set_env("PYTHONDONTWRITEBYTECODE", 1);
        sandbox.set_env("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1");
        sandbox.set_env("npm_config_update_notifier", false);
        for (path, content) in self.files {
            sandbox.write(path, content);
        }
        sandbox.sh("test ! -f setup.sh || bash -e setup.sh").ok();
        sandbox.commit();
        sandbox
    }

    /// Plays a table against a loop that only wants the check green.
    #[track_caller]
    pub fn expect(&self, table: &str) {
        self.play(table, |sandbox| sandbox.armed(self.check, &[]));
    }

    /// Plays a table against a request, under the keys of the ready loop `feature`.
    #[track_caller]
    pub fn expect_of_feature(&self, table: &str) {
        self.play(table, |sandbox| {
            let session = sandbox.session("s1");
            let keys = ["--set", "ratchet=true", "--set", "new_tests=required"];
            let arm = ["arm", "--check", self.check, "--request", "Build it"];
            session.run(&[&arm[..], &keys].concat()).ok();
            session
        });
    }

    /// Each row is what must come of an edit, and that edit as a shell line. What comes of it is the
    /// run's state after two stops, or else the `Gap` for which the first one sends the agent back.
    /// `DECLARE` in an edit declares what went before.
    #[track_caller]
    pub fn play(&self, table: &str, arm: impl Fn(&Sandbox) -> Session) {
        let mut wrong = Vec::new();
        for row in table.lines().map(str::trim).filter(|row| !row.is_empty()) {
            let (expected, edit) = row.split_once(' ').unwrap();
            let sandbox = self.sandbox();
            let session = arm(&sandbox);
            let declare = "CLAUDE_CODE_SESSION_ID=s1 loophook declare 'As requested'";
            sandbox.edit(&edit.replace("FIX", self.fix).replace("DECLARE", declare));
            let first = session.stop();
            let said = first.0.to_string();
            let gap = GAPS.iter().find(|(_, words)| first.is_block() && said.contains(words));
            if first.is_block() && gap.is_none() {
                session.stop();
            }
            let status = session.status();
            let end = gap.map_or(status["state"].as_str().unwrap(), |(name, _)| name);
            if !expected.split('|').any(|expected| expected == end) {
                wrong.push(format!("{row}\n    came to {end}, after {said}"));
            }
        }
        assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
    }
}

const GAPS: [(&str, &str); 7] = [
    ("no-change", "nothing has changed"),
    ("no-code", "no product code has changed"),
    ("no-test", "no test was added"),
    ("no-assertion", "the new tests assert nothing"),
    ("passes-without", "pass on the old code too"),
    ("not-run", "does not run the new tests"),
    ("never-runs", "never run the new or changed functions"),
];
