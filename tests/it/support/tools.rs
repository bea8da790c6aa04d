//! The programs that `.ci/tools` has installed.

use std::path::{Path, PathBuf};

/// The folder that `.ci/tools` links every executable into.
pub fn tools() -> PathBuf {
    let root = std::env::var_os("LOOPHOOK_TOOLS").unwrap_or_else(|| "/tmp/loophook-tools".into());
    Path::new(&root).join("bin")
}

/// One of those executables. A test never falls back on one that the machine happens to have.
#[track_caller]
pub fn installed(name: &str) -> PathBuf {
    let program = tools().join(name);
    assert!(program.exists(), "{} is missing: run .ci/tools", program.display());
    program
}
