//! A run keeps the copy for its trials from stop to stop, and leaves nothing when it ends.

use std::path::PathBuf;

use serde_json::json;
use sysinfo::Signal;

use crate::support::{Sandbox, Session, Toy, wait_for};

/// Each file in `tests` is a shell script.
const SCRIPTS: Toy = Toy {
    check: "./run",
    files: &[
        (
            "run",
            "#!/bin/sh\necho 1..$(ls tests | wc -l)\nfor t in tests/*; do\n\
            sh $t && echo ok - $t || { echo not ok - $t; red=1; }\ndone\nexit $red\n",
        ),
        ("price.sh", "echo 5\n"),
        ("tests/price.sh", "test $(sh price.sh) -gt 0\n"),
        (".gitignore", "vendor\n"),
        ("vendor/rate", "1\n"),
    ],
    fix: "s 5 6 price.sh",
};

fn arm<'a>(sandbox: &'a Sandbox, check: &str) -> Session<'a> {
    let session = sandbox.session("s1");
    let access = "trial_access.write=[~/]";
    session.run(&["arm", "--check", check, "--request", "Build it", "--set", access]).ok();
    session
}

/// A run whose first stop has run trials, and has sent the agent back.
fn sent_back(sandbox: &Sandbox) -> Session<'_> {
    let session = arm(sandbox, SCRIPTS.check);
    sandbox.edit(&format!("{}; a 'test $(sh price.sh) -lt 9' tests/new.sh", SCRIPTS.fix));
    session.stop().blocks("pass on the old code too");
    session
}

fn copies(sandbox: &Sandbox) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(sandbox.root.join("tmp")).unwrap();
    let mut folders: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    folders.retain(|folder| folder.to_string_lossy().contains("loophook-workspace-"));
    folders
}

#[test]
fn a_later_stop_uses_the_same_copy_with_the_packages_of_now() {
    let sandbox = SCRIPTS.sandbox();
    let session = sent_back(&sandbox);
    let [copy] = &copies(&sandbox)[..] else { panic!("one copy is kept") };
    sandbox.write("vendor/rate", "2\n");
    let test = "pwd > ~/where; test $(($(sh price.sh) * $(cat vendor/rate))) = 12\n";
    sandbox.write("tests/new.sh", test);
    session.stop().allows();
    session.is("passed", 2);
    assert!(sandbox.read(sandbox.home.join("where")).starts_with(copy.to_str().unwrap()));
    assert_eq!(copies(&sandbox), [] as [PathBuf; 0]);
}

#[test]
fn the_copy_goes_with_its_run_or_its_session() {
    let endings: [fn(&Session); 4] = [
        |session| drop(session.run(&["disarm"]).ok()),
        |session| drop(session.run(&["block", "No prices"]).ok()),
        |session| drop(session.send("SessionEnd", json!({ "reason": "prompt_input_exit" }))),
        |session| {
            let next = "rm $LOOPHOOK_HOME/pruned; touch -t 200101010000 $TMPDIR/*/keeper";
            session.sandbox.sh(next).ok();
            session.sandbox.session("s2").run(&["arm", "--check", "false"]).ok();
        },
    ];
    for (number, end) in endings.iter().enumerate() {
        let sandbox = SCRIPTS.sandbox();
        let session = sent_back(&sandbox);
        assert_eq!(copies(&sandbox).len(), 1);
        end(&session);
        assert_eq!(copies(&sandbox), [] as [PathBuf; 0], "ending {number}");
    }
}

#[test]
fn a_copy_in_which_a_stop_was_killed_is_not_used_again() {
    let sandbox = SCRIPTS.sandbox();
    let session = sent_back(&sandbox);
    let kept = copies(&sandbox);
    let hangs = "test $(sh price.sh) = 6 || { touch ~/trying; sleep 600; }\n";
    sandbox.write("tests/new.sh", hangs);
    let mut stop = session.start_stop();
    wait_for("the trial of the old code", || sandbox.home.join("trying").exists());
    sandbox.signal(stop.id(), Signal::Kill);
    stop.wait().unwrap();

    sandbox.write("tests/new.sh", "test $(sh price.sh) -lt 8\n");
    session.stop().blocks("pass on the old code too");
    assert!(copies(&sandbox).len() == 1 && copies(&sandbox) != kept);
}

/// The compiler's wrapper notes what it compiles outside the user's tree.
fn compiled_at_second_stop(toy: &Toy, first: &str, second: &str) -> Vec<String> {
    let mut sandbox = toy.sandbox();
    sandbox.set_env("PATH", format!("{}:{}/bin", sandbox.env["PATH"], sandbox.env["BUILDERS"]));
    let notes =
        "#!/bin/sh\ncase $PWD in *workspace*) echo \"$*\" >> ~/compiled;; esac\nexec \"$@\"\n";
    let wrapper = sandbox.write(sandbox.bin.join("noting"), notes);
    for variable in ["RUSTC_WRAPPER", "CMAKE_C_COMPILER_LAUNCHER"] {
        sandbox.set_env(variable, wrapper.display());
    }
    let session = arm(&sandbox, toy.check);
    sandbox.edit(&format!("{}; {first}", toy.fix));
    session.stop().blocks("pass on the old code too");
    sandbox.edit(&format!("{second}; rm ~/compiled"));
    session.stop().allows();
    session.is("passed", 2);
    sandbox.read(sandbox.home.join("compiled")).lines().map(str::to_owned).collect()
}

#[test]
#[ignore = "builds with cargo"]
fn cargo_builds_an_unchanged_crate_in_the_copy_once() {
    let toy = Toy {
        check: "cargo test --offline",
        files: &[
            (
                "Cargo.toml",
                "[package]\nname = 'calc'\nedition = '2021'\n[lib]\ndoctest = false\n\
                [dependencies]\nsteady = { path = 'steady' }\n",
            ),
            (".gitignore", "target\nCargo.lock\n"),
            ("steady/Cargo.toml", "[package]\nname = 'steady'\nedition = '2021'\n"),
            ("steady/src/lib.rs", "pub const ONE: u8 = 1;\n"),
            ("src/lib.rs", "pub const PRICE: u8 = 5 * steady::ONE;\n"),
            ("tests/price.rs", "#[test] fn positive() { assert!(calc::PRICE > 0) }\n"),
        ],
        fix: "s 5 6 src/lib.rs",
    };
    let weak = "a '#[test] fn new() { assert!(calc::PRICE < 9) }' tests/price.rs";
    let compiled = compiled_at_second_stop(&toy, weak, "s '< 9' '== 6' tests/price.rs");
    assert!(compiled.iter().any(|line| line.contains("tests/price.rs")), "{compiled:#?}");
    assert!(!compiled.iter().any(|line| line.contains("steady/src")), "{compiled:#?}");
}

#[test]
#[ignore = "needs cmake and ninja"]
fn cmake_builds_an_unchanged_file_in_the_copy_once() {
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(t C)\nenable_testing()\n\
        add_compile_options(-g)\nadd_library(calc price.c steady.c)\n\
        add_executable(t tests/t.c)\ntarget_link_libraries(t calc)\nadd_test(NAME t COMMAND t)\n";
    let test =
        "#include <assert.h>\nextern int price;\nint main(void) {\n  assert(price > 0);\n}\n";
    for check in [
        "cmake -B build && cmake --build build && ctest --test-dir build",
        "cmake -B build -G Ninja && cmake --build build && ctest --test-dir build",
    ] {
        let files = &[
            ("CMakeLists.txt", lists),
            (".gitignore", "build\n"),
            ("price.c", "int price = 5;\n"),
            ("steady.c", "int steady;\n"),
            ("tests/t.c", test),
        ];
        let toy = Toy { check, files, fix: "s 5 6 price.c" };
        let weak = r"s '0);' '0);\n  assert(price < 9);' tests/t.c";
        let compiled = compiled_at_second_stop(&toy, weak, "s '< 9' '== 6' tests/t.c");
        assert!(compiled.iter().any(|line| line.contains("price.c")), "{compiled:#?}");
        assert!(!compiled.iter().any(|line| line.contains("steady.c")), "{compiled:#?}");
    }
}
