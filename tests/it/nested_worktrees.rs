//! Claude Code keeps its worktrees inside the checkout, where Vitest and Jest collect their tests.

use serde_json::json;

use crate::claude::session;
use crate::support::{Sandbox, say, tool, tools};

const WORKTREE: &str = ".claude/worktrees/topic";

fn test_of(name: &str, call: &str, result: u8) -> String {
    format!(
        "import {{ expect, test }} from 'vitest'\nimport {{ {name} }} from './{name}.js'\n\
         test('{name}', () => {{ expect({name}{call}).toBe({result}) }})\n"
    )
}

fn code_of(name: &str, operator: char) -> String {
    format!("export function {name}(a, b) {{ return a {operator} b }}\n")
}

fn vitest_project() -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.use_tools();
    sandbox.set_env("npm_config_update_notifier", false);
    let manifest = json!({
        "type": "module",
        "scripts": { "test": "vitest run" },
        "devDependencies": { "vitest": "3" },
    });
    sandbox.write("package.json", manifest.to_string());
    sandbox.write(".gitignore", "node_modules\n");
    sandbox.write("add.js", code_of("add", '+'));
    sandbox.write("add.test.js", test_of("add", "(2, 3)", 5));
    let packages = tools().with_file_name("javascript/node_modules");
    sandbox.sh(&format!("cp -a '{}' .", packages.display())).ok();
    sandbox.commit();
    sandbox
}

#[test]
#[ignore = "needs Claude Code and Vitest"]
fn a_feature_in_a_worktree_and_the_next_in_the_checkout_both_pass() {
    let sandbox = vitest_project();
    sandbox.loophook(&["install", "--project"]).ok();
    sandbox.commit();
    for (flags, folder, name, operator, result) in
        [(&["--worktree", "topic"][..], WORKTREE, "mul", '*', 6), (&[], "", "sub", '-', 1)]
    {
        let write = |file: String, content: String| {
            let path = sandbox.project.join(folder).join(file);
            tool("Write", json!({ "file_path": path, "content": content }))
        };
        let steps = [
            write(format!("{name}.js"), code_of(name, operator)),
            write(format!("{name}.test.js"), test_of(name, "(3, 2)", result)),
            say("Done."),
        ];
        let run = sandbox
            .claude(&format!("/me:loop:feature Add {name} --set checker=false"), steps)
            .flags(flags)
            .run();
        let session = session(&sandbox, &run);
        session.is("passed", 1);
        assert_eq!(session.status()["trials"]["new_tests"], "shown");
        assert!(sandbox.exists(format!("{WORKTREE}/mul.test.js")));
    }
}

#[test]
#[ignore = "needs Vitest"]
fn the_tests_of_a_worktree_are_not_the_runs_to_keep() {
    let feature = "sed 's/add/mul/g; s/+/*/' add.js > mul.js; sed 's/add/mul/g; s/5/6/' add.test.js > mul.test.js";
    let remove = format!("git worktree remove --force {WORKTREE}");
    for (work, state) in [
        (feature.to_owned(), "passed"),
        (format!("s 'a + b' 'b + a' add.js; {remove}"), "passed"),
        (format!("{feature}; {remove}"), "passed"),
        (format!("s 'a + b' 'a - b' add.js; s 5 -1 add.test.js; {remove}"), "armed"),
    ] {
        let sandbox = vitest_project();
        sandbox.sh(&format!("git worktree add -q {WORKTREE}")).ok();
        let session = sandbox.armed("npm test", &[]);
        sandbox.edit(&work);
        session.stop();
        assert_eq!(session.status()["state"], state, "{work}");
    }
}
