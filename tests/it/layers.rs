//! Imports point one way, as docs/architecture.md says.

const LAYERS: [&[&str]; 10] = [
    &["cli"],
    &["hook", "dashboard"],
    &["plans"],
    &["agent"],
    &["setup"],
    &["engine"],
    &["check", "guard", "tasks", "store"],
    &["model"],
    &["syntax"],
    &["sys"],
];

#[test]
fn no_module_uses_one_above_or_beside_it() {
    let mut files = 0;
    for (depth, layer) in LAYERS.iter().enumerate() {
        for module in *layer {
            let folder = format!("{}/src/{module}", env!("CARGO_MANIFEST_DIR"));
            for file in walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap) {
                let Ok(code) = std::fs::read_to_string(file.path()) else { continue };
                files += 1;
                for other in LAYERS[..=depth].concat().into_iter().filter(|other| other != module) {
                    let uses = [":", ";"].map(|next| format!("crate::{other}{next}"));
                    assert!(
                        !uses.iter().any(|path| code.contains(path)),
                        "{:?} uses {other}",
                        file.path()
                    );
                }
            }
        }
    }
    assert!(files > 100, "{files}");
}
