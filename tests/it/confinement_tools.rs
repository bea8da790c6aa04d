//! Confined trials with the real pip, Jest and Postgres.
#![cfg(target_os = "linux")]

use std::net::TcpListener;
use std::process::Stdio;

use crate::confinement::{UNITTEST, add_mul, add_test, arm_feature};
use crate::support::{Sandbox, tools, wait_for};
use crate::verdicts::project;

/// A package below `src`, and an environment at home that nothing activates.
fn package(packaging: &str) -> Sandbox {
    let mut sandbox = project();
    sandbox.set_env("BUILDERS", tools().with_file_name("builders").display());
    match packaging {
        "pyproject.toml" => sandbox.write(packaging, "[project]\nname = 'calc'\nversion = '1'\n"),
        _ => sandbox.write(packaging, "import setuptools\nsetuptools.setup(name='calc')\n"),
    };
    sandbox.edit(
        r#"mkdir src; mv calc.py src; a 'build\n*.egg-info' .gitignore
        $BUILDERS/bin/python -m venv --without-pip --system-site-packages ~/env
        echo $BUILDERS/lib/*/site-packages > "$(echo ~/env/lib/*/site-packages)/tools.pth""#,
    );
    sandbox.commit();
    sandbox
}

#[test]
#[ignore = "needs pip and setuptools"]
fn a_recipe_that_installs_the_package_leaves_the_users_environment_alone() {
    for (packaging, what) in
        [("pyproject.toml", "."), ("pyproject.toml", "--user -e ."), ("setup.py", "-e .")]
    {
        let sandbox = package(packaging);
        let python = format!("{}/env/bin/python", sandbox.home.display());
        let install = format!("{python} -m pip -q install --no-index --no-build-isolation {what}");
        let check = format!("{install} && {}", UNITTEST.replace("python3", &python));
        let session = arm_feature(&sandbox, &check, &[]);
        sandbox.sh("ln -s src/calc.py calc.py").ok();
        add_mul(&sandbox);
        sandbox.sh("rm calc.py").ok();
        session.stop().allows();
        sandbox
            .sh(&format!("cd /; {python} -c 'import calc; print(calc.mul(2, 3))'"))
            .ok()
            .says("6");
        session.is("passed", 1);
    }
}

#[test]
#[ignore = "needs Postgres"]
fn postgres_answers_on_loopback_and_on_its_socket_and_keeps_the_new_schema() {
    let mut sandbox = project();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let programs = tools().with_file_name("postgres");
    sandbox.set_env("PATH", format!("{}:{}", programs.display(), sandbox.env["PATH"]));
    for (name, value) in
        [("PGPORT", &*port.to_string()), ("PGUSER", "dev"), ("PGDATABASE", "postgres")]
    {
        sandbox.set_env(name, value);
    }
    // Postgres refuses to run as root, which a user namespace makes it believe that it is not.
    let as_user = "unshare --map-user=65534 --map-group=65534";
    sandbox.sh(&format!("{as_user} initdb --no-sync -A trust -U dev ../data")).ok();
    let serve = format!("exec {as_user} postgres -D ../data -k {}", sandbox.root.display());
    let mut server =
        sandbox.command("sh").args(["-c", &serve]).stderr(Stdio::null()).spawn().unwrap();
    wait_for("Postgres", || sandbox.sh("pg_isready -h 127.0.0.1").code == Some(0));

    sandbox.write("schema.sql", "drop table if exists t; create table t (old int);\n");
    let check = format!(
        "psql -qh 127.0.0.1 -f schema.sql && psql -qh {} -c 'select from t' && {UNITTEST}",
        sandbox.root.display()
    );
    let session = arm_feature(&sandbox, &check, &[]);
    sandbox.edit("s old fresh schema.sql");
    add_test(&sandbox, "self.assertIn('fresh', open('schema.sql').read())");
    session.stop().allows();
    let columns = sandbox.sh("psql -h 127.0.0.1 -c 'select fresh from t'");
    sandbox.sh(&format!("{as_user} pg_ctl -D ../data stop --no-wait")).ok();
    server.wait().unwrap();
    columns.ok();
    session.is("passed", 1);
}

#[test]
#[ignore = "needs jest"]
fn a_feature_passes_in_a_worktree_whose_packages_lie_in_the_checkout_above() {
    let mut sandbox = Sandbox::new();
    sandbox.use_tools();
    sandbox.edit(
        r#"a {} package.json; a 'node_modules\n.claude' .gitignore
        a 'module.exports = 2' node_modules/two/index.js
        a 'exports.double = (a) => a * require("two")' calc.js
        a 'test("doubles", () => expect(require("./calc").double(3)).toBe(6))' calc.test.js
        git add .; git commit -qm calc; git worktree add -q .claude/worktrees/x"#,
    );
    sandbox.project.push(".claude/worktrees/x");
    let session = arm_feature(&sandbox, "jest -i", &[]);
    sandbox.edit(
        r#"a 'exports.half = (a) => a / require("two")' calc.js
        a 'test("halves", () => expect(require("./calc").half(6)).toBe(3))' calc.test.js"#,
    );
    session.stop().allows();
    session.is("passed", 1);
}
