//! The real `go test` under orders.

use super::TOOL;
use crate::runners::steering::orders::Orders;
use crate::runners::steering::testing::{Sample, without};

const CART: &str = r#"
func TestAdds(t *testing.T) {
	t.Run("one item", func(t *testing.T) { t.Parallel() })
	t.Run("none", func(t *testing.T) { t.Fail() })
}
func TestLater(t *testing.T) { t.Skip() }
"#;

const STARTS_GO: &str = r#"package tools
import ("os/exec"; "testing")
func TestStartsGo(t *testing.T) {
	if exec.Command("go", "test", "../cart").Run() == nil { t.Fail() }
}
"#;

fn write_tests(sample: &Sample, path: &str, functions: &str) {
    sample.write(path, &format!("package tests\nimport \"testing\"\n{functions}\n"));
}

/// All cases share one sample, since filling go's cache is most of their time.
#[test]
#[ignore = "needs Go"]
fn go_takes_orders() {
    let sample = Sample::new(&[
        ("go.mod", "module shop\ngo 1.19\n"),
        ("Makefile", "test:\n\tgo vet ./cart && go test -failfast ./... >/dev/null\n"),
        ("plain/plain.go", "package plain\n"),
        ("tools/tools_test.go", STARTS_GO),
    ]);
    write_tests(&sample, "cart/cart_test.go", CART);
    write_tests(&sample, "cart/fee_test.go", "func TestFee(t *testing.T) {}");
    let ran = sample.assert_names_match(&TOOL, "go test -v ./...");
    assert_eq!(ran.file_of("shop/cart TestAdds/none"), Some("cart/cart_test.go"));
    assert_eq!(sample.steer("go test -json ./...", &Orders::default()).lines(), ran.lines());

    let fee = "passed shop/cart TestFee";
    write_tests(&sample, "broken/a_test.go", "func TestA(t *testing.T) { missing() }");
    sample.write("lost/a_test.go", "package lost\nimport _ \"shop/missing\"\n");
    let orders = sample.only(&["cart/fee_test.go", "broken/a_test.go", "lost/a_test.go"]);
    let ran = sample.steer("make", &orders);
    ran.assert_reports(&[fee, "unloaded shop/broken", "unloaded shop/lost"]);
    sample.steer("go test ./cart -run Adds", &orders).assert_reports(&[]);
    let ran =
        sample.steer("cd cart && go test -run Adds/item", &sample.only(&["cart/cart_test.go"]));
    ran.assert_reports(&["passed shop/cart TestAdds", "passed shop/cart TestAdds/one_item"]);
    let red = ["shop/cart TestAdds", "shop/cart TestAdds/none", "shop/cart TestLater"];
    let ran = sample.steer("go test ./cart", &without(&red));
    ran.assert_reports(&[fee, "passed shop/cart TestAdds/one_item"]);

    write_tests(&sample, "cart/cart_test.go", "func TestPanics(t *testing.T) { panic(1) }");
    let ran = sample.steer("go test ./cart", &Orders::default());
    ran.assert_reports(&["failed shop/cart TestPanics", fee]);
    write_tests(&sample, "cart/cart_test.go", "func init() { panic(testing.Short) }");
    sample.steer("go test ./cart", &Orders::default()).assert_ends(1, &["partial"]);
    sample.steer("go test -list . ./plain", &Orders::default()).assert_reports(&["no report"]);
}
