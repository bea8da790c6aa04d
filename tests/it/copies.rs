//! With the real installers and build tools, a copy of a project is what gets tested.
//!
//! `prove` shows it: the check is green in the copy, and red once the copy alone is broken.

use std::path::Path;

use crate::support::{Sandbox, tools};

fn project(files: &[(&str, &str)]) -> Sandbox {
    let mut sandbox = Sandbox::named("my project");
    sandbox.use_tools();
    let cargo = Path::new(env!("CARGO")).with_file_name("");
    let builders = tools().with_file_name("builders");
    let path = format!("{}:{}/bin:{}", sandbox.env["PATH"], builders.display(), cargo.display());
    sandbox.set_env("PATH", path);
    sandbox.set_env("BUILDERS", builders.display());
    sandbox.set_env("npm_config_update_notifier", false);
    for (path, content) in files {
        sandbox.write(path, content);
    }
    sandbox.commit();
    sandbox
}

/// Builds in the original, then proves that the check notices `a - b` in `file`.
#[track_caller]
fn proves(sandbox: &Sandbox, check: &str, file: &str) {
    sandbox.loophook(&["new", "sum", "--check", check]).ok();
    sandbox.sh(check).ok();
    let state = || {
        let places = ". ~/env ~/target -name .git -prune -o";
        sandbox.sh(&format!("find {places} -printf '%p %s %T@ %l\\n' | sort")).stdout
    };
    let before = state();
    let breaking = format!("sed -i 's/a + b/a - b/' {file}");
    sandbox.loophook(&["prove", "sum", "--break", &breaking]).ok();
    assert_eq!(state(), before);
}

/// Setuptools installs a package below `src` with a `.pth` file, and any other with a finder.
fn python(folder: &str, environment: &str) -> Sandbox {
    let manifest = format!(
        "[project]\nname = 'calc'\nversion = '1'\nscripts = {{ check = 'pytest:console_main' }}\n\
         [tool.setuptools]\npackages = ['calc']\npackage-dir = {{ {folder} }}\n"
    );
    let package = if folder.contains("src") { "src/calc" } else { "lib" };
    let sandbox = project(&[
        ("pyproject.toml", &manifest),
        (&format!("{package}/__init__.py"), "def add(a, b):\n    return a + b\n"),
        ("tests/test_add.py", "from calc import add\ndef test_add(): assert add(2, 3) == 5\n"),
    ]);
    let install = format!(
        r#"$BUILDERS/bin/python -m venv --without-pip {environment}
        echo $BUILDERS/lib/*/site-packages > "$(echo {environment}/lib/*/site-packages)/tools.pth"
        {environment}/bin/python -m pip -q install --no-index --no-build-isolation -e ."#
    );
    sandbox.sh(&install).ok();
    sandbox
}

const LAYOUTS: [(&str, &str); 2] =
    [("'' = 'src'", "src/calc/__init__.py"), ("calc = 'lib'", "lib/__init__.py")];

#[test]
#[ignore = "needs setuptools and pytest"]
fn an_editable_install_inside_the_project() {
    for (layout, file) in LAYOUTS {
        proves(&python(layout, ".venv"), "PYTHONPATH= .venv/bin/check -q", file);
    }
}

#[test]
#[ignore = "needs setuptools and pytest"]
fn an_editable_install_in_an_active_environment_outside() {
    let (layout, file) = LAYOUTS[0];
    let mut sandbox = python(layout, "~/env");
    sandbox.set_env("PATH", format!("{}/env/bin:{}", sandbox.home.display(), sandbox.env["PATH"]));
    proves(&sandbox, "PYTHONPATH= check -q", file);
}

#[test]
#[ignore = "needs setuptools and pytest"]
fn an_editable_install_that_nothing_leads_to() {
    for (layout, file) in LAYOUTS {
        let sandbox = python(layout, "~/env");
        sandbox.write("run", "#!/bin/sh\nexec ~/env/bin/check -q\n");
        proves(&sandbox, "./run", file);
    }
}

#[test]
#[ignore = "needs jest"]
fn an_npm_workspace() {
    let test = "test('adds', () => expect(require('calc').add(2, 3)).toBe(5))\n";
    for relink in ["true", r#"ln -sfn "$PWD/packages/calc" node_modules/calc"#] {
        let sandbox = project(&[
            ("package.json", r#"{"workspaces": ["packages/*"]}"#),
            ("packages/calc/package.json", r#"{"name": "calc", "version": "1.0.0"}"#),
            ("packages/calc/index.js", "exports.add = (a, b) => a + b\n"),
            ("packages/app/package.json", r#"{"name": "app", "scripts": {"test": "jest -i"}}"#),
            ("packages/app/add.test.js", test),
        ]);
        sandbox.sh(&format!("npm install --offline --no-audit && {relink}")).ok();
        proves(&sandbox, "npm test -w app", "packages/calc/index.js");
    }
}

/// Its test reads a file by the path that was compiled in. Its dependency counts its builds.
fn rust() -> Sandbox {
    let sandbox = project(&[
        ("Cargo.toml", "[package]\nname = 'calc'\nedition = '2021'\n[dependencies]\ndep = '1'\n"),
        ("sum", "a + b"),
        (
            "src/lib.rs",
            r#"#[test] fn adds() {
                let sum = std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/sum")).unwrap();
                assert_eq!(sum[2], b'+');
            }"#,
        ),
    ]);
    let count = r#"fn main() { std::process::Command::new("sh").args(["-c", "echo >> ~/builds"]).status().unwrap(); }"#;
    let source = "[source.crates-io]\nreplace-with = 'v'\n[source.v]\ndirectory = 'crates'\n";
    for (path, content) in [
        (".cargo/config.toml", source),
        ("crates/dep/Cargo.toml", "[package]\nname = 'dep'\nversion = '1.0.0'\nedition = '2021'\n"),
        ("crates/dep/.cargo-checksum.json", r#"{"files": {}}"#),
        ("crates/dep/src/lib.rs", ""),
        ("crates/dep/build.rs", count),
    ] {
        sandbox.write(sandbox.home.join(path), content);
    }
    sandbox
}

#[test]
#[ignore = "builds with cargo"]
fn cargo_builds_the_project_again_and_no_dependency() {
    let configure = r#"printf '[build]\ntarget-dir = "target"\n' >> ~/.cargo/config.toml"#;
    let link = "mkdir ~/target; echo Signature: > ~/target/CACHEDIR.TAG; ln -s ~/target target";
    for choice in ["true", "variable", configure, link] {
        let mut sandbox = rust();
        match choice {
            "variable" => {
                sandbox.set_env("CARGO_TARGET_DIR", sandbox.home.join("target").display())
            }
            script => drop(sandbox.sh(script).ok()),
        }
        proves(&sandbox, "cargo test --offline --lib", "sum");
        assert_eq!(sandbox.read(sandbox.home.join("builds")), "\n", "{choice}");
    }
    proves(&rust(), "cargo test --offline --lib --target-dir ~/target", "sum");
}

#[test]
#[ignore = "needs go"]
fn go_caches_no_result_across_copies() {
    let test = "package calc\nimport \"testing\"\nfunc TestAdd(t *testing.T) { if Add(2, 3) != 5 { t.Fail() } }\n";
    let sandbox = project(&[
        ("go.mod", "module calc\n\ngo 1.19\n"),
        ("calc.go", "package calc\nfunc Add(a, b int) int { return a + b }\n"),
        ("calc_test.go", test),
    ]);
    proves(&sandbox, "go test -v -vet=off ./...", "calc.go");
}

const C: [(&str, &str); 5] = [
    ("add.h", "static int add(int a, int b) { return a + b; }\n"),
    ("t.c", "#include <add.h>\nint main(void) { return add(2, 3) != 5; }\n"),
    (".gitignore", "/t\n*.d\n"),
    (
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(t C)\nenable_testing()\n\
         include_directories(.)\nadd_executable(t t.c)\nadd_test(NAME t COMMAND t)\n",
    ),
    ("meson.build", "project('t', 'c')\ntest('t', executable('t', 't.c'))\n"),
];

#[test]
#[ignore = "needs cmake, meson and ninja"]
fn a_build_folder_that_names_the_original() {
    let makefile =
        r#"printf 't: t.c\n\tcc -MMD -I"$(CURDIR)" $< -o $@\n-include t.d\n' > Makefile"#;
    for (configure, check) in [
        (makefile, "make && ./t"),
        ("cmake -B build", "make -C build all test"),
        ("cmake .", "make all test"),
        ("cmake -B build -G Ninja", "cmake --build build && ctest --test-dir build"),
        ("meson setup build", "meson test -C build"),
    ] {
        let sandbox = project(&C);
        sandbox.sh(configure).ok();
        proves(&sandbox, check, "add.h");
    }
}
