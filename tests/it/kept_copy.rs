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

/// What is compiled in the copy at the stop that passes. The agent writes a weak test, which may be
/// tried at a stop of its own, and then makes it strong.
fn compiled(toy: &Toy, weak: &str, is_weak_tried: bool, strong: &str) -> String {
    let mut sandbox = toy.sandbox();
    sandbox.set_env("PATH", format!("{}:{}/bin", sandbox.env["PATH"], sandbox.env["BUILDERS"]));
    let notes =
        "#!/bin/sh\ncase $PWD in *workspace*) echo \"$*\" >> ~/compiled;; esac\nexec \"$@\"\n";
    let wrapper = sandbox.write(sandbox.bin.join("noting"), notes);
    for variable in ["RUSTC_WRAPPER", "CMAKE_C_COMPILER_LAUNCHER"] {
        sandbox.set_env(variable, wrapper.display());
    }
    let session = arm(&sandbox, toy.check);
    sandbox.edit(&format!("{}; {weak}", toy.fix));
    if is_weak_tried {
        session.stop().blocks("pass on the old code too");
    }
    sandbox.edit(&format!("{strong}; rm -f ~/compiled"));
    session.stop().allows();
    assert_eq!(session.status()["state"], "passed");
    sandbox.read(sandbox.home.join("compiled"))
}

#[test]
#[ignore = "builds with cargo"]
fn cargo_builds_an_unchanged_crate_in_the_copy_only_if_it_has_the_path() {
    let toy = Toy {
        check: "cargo test --offline",
        files: &[
            (
                "Cargo.toml",
                "[package]\nname = 'calc'\nedition = '2021'\n[lib]\ndoctest = false\n\
                [dependencies]\nsteady = { path = 'steady' }\ntied = { path = 'tied' }\n",
            ),
            (".gitignore", "target\nCargo.lock\n"),
            ("steady/Cargo.toml", "[package]\nname = 'steady'\nedition = '2021'\n"),
            ("steady/src/lib.rs", "pub const ONE: u8 = 1;\n"),
            ("tied/Cargo.toml", "[package]\nname = 'tied'\nedition = '2021'\n"),
            ("tied/src/lib.rs", "pub const HERE: &str = env!(\"CARGO_MANIFEST_DIR\");\n"),
            ("src/lib.rs", "pub const PRICE: u8 = 5 * steady::ONE;\n"),
            ("tests/price.rs", "#[test] fn positive() { assert!(calc::PRICE > 0) }\n"),
        ],
        fix: "s 5 6 src/lib.rs",
    };
    let weak = "a '#[test] fn new() { assert!(calc::PRICE < 9) }' tests/price.rs";
    let strong = "s '< 9' '== 6' tests/price.rs";
    let [first, second] = [false, true].map(|is_second| compiled(&toy, weak, is_second, strong));
    assert!(first.contains("tied/src") && !first.contains("steady/src"), "{first}");
    assert!(second.contains("tests/price.rs") && !second.contains("tied/src"), "{second}");
}

#[test]
#[ignore = "needs cmake and ninja"]
fn cmake_builds_an_unchanged_file_in_the_copy_once() {
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(t C)\nenable_testing()\n\
        add_compile_options(-g)\nadd_library(calc price.c steady.c)\nadd_library(tied tied.c)\n\
        target_compile_definitions(tied PRIVATE HERE=${CMAKE_SOURCE_DIR})\n\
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
            ("tied.c", "int tied;\n"),
            ("tests/t.c", test),
        ];
        let toy = Toy { check, files, fix: "s 5 6 price.c" };
        let weak = r"s '0);' '0);\n  assert(price < 9);' tests/t.c";
        let strong = "s '< 9' '== 6' tests/t.c";
        if !check.contains("Ninja") {
            let first = compiled(&toy, weak, false, strong);
            assert!(first.contains("tied.c") && !first.contains("steady.c"), "{first}");
        }
        let second = compiled(&toy, weak, true, strong);
        assert!(second.contains("price.c") && !second.contains("steady.c"), "{second}");
    }
}

/// The program finds its data by `__FILE__`, of which no build tool knows.
#[test]
#[ignore = "needs cmake"]
fn a_program_that_was_built_in_the_original_reads_no_data_there() {
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(t C)\nenable_testing()\n\
        add_library(calc SHARED price.c)\nadd_executable(t tests/t.c)\n\
        target_link_libraries(t calc)\nadd_test(NAME t COMMAND t)\n";
    let price = "#include <stdio.h>\nint price(void) { return fgetc(fopen(__FILE__ \".txt\", \"r\")) - '0'; }\n";
    let toy = Toy {
        check: "$BUILDERS/bin/cmake -B build && make -C build all test",
        files: &[
            ("CMakeLists.txt", lists),
            (".gitignore", "build\n"),
            ("price.c", price),
            ("price.c.txt", "5\n"),
            (
                "tests/t.c",
                "#include <assert.h>\nint price(void);\nint main(void) {\n  assert(price() > 0);\n}\n",
            ),
        ],
        fix: r"s '0);' '0);\n  assert(price() == 6);' tests/t.c",
    };
    toy.expect_of_feature(
        r#"passed FIX; s 5 6 price.c.txt
        passed FIX; s "- '0'" "- '0' + 1" price.c"#,
    );
}
