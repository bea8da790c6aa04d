//! Other people at work on a sandbox's project.

use serde_json::json;

use super::{Sandbox, Session};

impl Sandbox {
    /// Gives the project a remote, of which `../colleague` is another clone.
    pub fn share(&self) {
        self.sh("git clone -q --bare . ../remote.git && git clone -q ../remote.git ../colleague
            git remote add origin ../remote.git && git push -qu origin main")
            .ok();
    }

    /// The colleague commits under the user's own name, so that the name gives nothing away.
    pub fn colleague_pushes(&self, script: &str) {
        let push = "git add -A; git commit -qm theirs; git push -q";
        self.sh(&format!("set -e; cd ../colleague; git pull -q; {script}; {push}")).ok();
    }
}

impl Session<'_> {
    /// The agent calls its `Edit` tool on a file, which does what the script does.
    pub fn edits(&self, path: &str, script: &str) {
        let input = json!({ "file_path": self.sandbox.project.join(path), "new_string": script });
        self.send("PreToolUse", json!({ "tool_name": "Edit", "tool_input": input })).allows();
        self.sandbox.edit(script);
    }
}
