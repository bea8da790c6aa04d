//! Steering the test runners of Node.js, through one script that every Node process loads first.

use std::path::Path;

use anyhow::Result;

use super::steering::hook::Variables;

const PRELOAD: &str = "javascript.cjs";

/// The scripts find each other by these paths, which are also those of their sources.
const SCRIPTS: &[(&str, &str)] = &[
    (PRELOAD, include_str!("javascript.cjs")),
    ("steering/orders.cjs", include_str!("steering/orders.cjs")),
    ("jest.cjs", include_str!("jest.cjs")),
    ("jest_file.cjs", include_str!("jest_file.cjs")),
    ("mocha.cjs", include_str!("mocha.cjs")),
    ("node.cjs", include_str!("node.cjs")),
    ("vitest.cjs", include_str!("vitest.cjs")),
    ("vitest_file.mjs", include_str!("vitest_file.mjs")),
];

pub fn steer(folder: &Path, env: &mut Variables) -> Result<()> {
    let scripts = folder.join("javascript");
    fs_err::create_dir_all(scripts.join("steering"))?;
    for (name, text) in SCRIPTS {
        fs_err::write(scripts.join(name), text)?;
    }
    let path = scripts.join(PRELOAD).to_string_lossy().replace('\\', r"\\").replace('"', "\\\"");
    env.add_options("NODE_OPTIONS", &format!("--require \"{path}\""));
    Ok(())
}

#[cfg(test)]
mod tests;
