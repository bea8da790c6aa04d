//! The real `cargo test` and nextest under orders.

use super::TOOL;
use crate::runners::nextest;
use crate::runners::steering::orders::Orders;
use crate::runners::steering::testing::{Sample, rust_toolchain, tools, without};

const LIBRARY: &str = "pub mod fee;\n#[test] fn red() { panic!() }\n#[test] fn red_no_more() {}\n\
                       #[test] #[ignore] fn later() {}\n";

const FEE: &str = "/// ```\n/// shop::fee::fee();\n/// ```\npub fn fee() {}\n\
                   #[test] #[should_panic] fn refuses() { panic!() }\n";

const CART: &str = r#"#[test] fn adds() { assert!(std::env::var("LOOPHOOK_STEERING").is_err()) }"#;

fn workspace() -> Sample {
    let shop = "[package]\nname = 'shop'\nedition = '2021'\n[features]\nslow = []\n\
                [[test]]\nname = 'slow'\nrequired-features = ['slow']\n";
    let sample = Sample::new(&[
        ("Cargo.toml", "[workspace]\nmembers = ['shop', 'till']\nresolver = '2'\n"),
        ("Makefile", "test:\n\tcargo test -q --workspace -- --nocapture >/dev/null\n"),
        ("shop/Cargo.toml", shop),
        ("shop/src/lib.rs", LIBRARY),
        ("shop/src/fee.rs", FEE),
        ("shop/tests/cart.rs", "#[test] fn adds() {}"),
        ("shop/tests/slow.rs", "#[test] fn slow() {}"),
        ("till/Cargo.toml", "[package]\nname = 'till'\nedition = '2021'\n[lib]\ndoctest = false\n"),
        ("till/src/lib.rs", "#[test] fn opens() {}"),
    ]);
    sample.with_path(&tools("nextest/bin")).with_path(&rust_toolchain())
}

/// All cases share one sample, since building it is most of their time.
#[test]
#[ignore = "needs nextest"]
fn cargo_and_nextest_take_orders() {
    let sample = workspace();
    sample.assert_names_match(&TOOL, "cargo test --no-fail-fast");
    let line = "cargo nextest run --no-fail-fast --status-level skip";
    sample.assert_names_match(&nextest::TOOL, line);

    let ran = sample.steer("cargo test -p shop --lib", &without(&["red", "later"]));
    ran.assert_reports(&["passed fee::refuses", "passed red_no_more"]);
    let line = "cargo nextest run --retries 1 --fail-fast -E 'test(red)' -E 'package(till)'";
    let ran = sample.steer(line, &without(&["shop red_no_more", "shop later"]));
    let filtered = ["skipped shop fee::refuses", "skipped shop::cart adds"];
    ran.assert_reports(&[&["failed shop red", "passed till opens"], &filtered[..]].concat());

    sample.write("shop/tests/cart.rs", CART);
    sample.write("shop/tests/broken.rs", "use shop::missing;");
    sample.write("shop/tests/unchosen.rs", "compile_error!();");
    let broken = r#"unloaded shop (test "broken")"#;
    let files =
        ["shop/src/fee.rs", "shop/tests/cart.rs", "shop/tests/broken.rs", "shop/tests/slow.rs"];
    let orders = sample.only(&files);
    let example = "passed shop/src/fee.rs - fee::fee";
    let ran = sample.steer("make", &orders);
    ran.assert_reports(&["passed fee::refuses", example, "passed adds", broken]);
    let ran = sample.steer("cargo nextest run", &orders);
    ran.assert_reports(&["passed shop fee::refuses", "passed shop::cart adds", broken]);
    sample.steer("cd till && cargo test", &orders).assert_reports(&[]);
    sample.steer("cargo test --test cart", &orders).assert_reports(&["passed adds"]);

    sample.write("till/src/lib.rs", "#[test] fn opens() { missing() }");
    let ran = sample.steer("cargo test --lib red_no", &Orders::default());
    ran.assert_reports(&["passed red_no_more", "unloaded till (lib test)"]);
    sample.write("till/src/lib.rs", "#[test] fn exits() { std::process::exit(3) }");
    sample.steer("cargo test -p till", &Orders::default()).assert_ends(101, &["partial"]);
    sample.steer("cargo test -p till --no-run", &orders).assert_reports(&["no report"]);
}
