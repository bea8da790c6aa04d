//! Making Python's test runners take orders.

use std::path::Path;

use anyhow::Result;

use crate::runners::shim;
use crate::runners::steering::FOLDER_VARIABLE;
use crate::runners::steering::hook::Variables;

const SCRIPTS: &[(&str, &str)] = &[
    ("sitecustomize.py", include_str!("sitecustomize.py")),
    ("loophook_imports.py", include_str!("loophook_imports.py")),
    ("loophook_orders.py", include_str!("loophook_orders.py")),
    ("loophook_pytest.py", include_str!("loophook_pytest.py")),
    ("loophook_tools.py", include_str!("loophook_tools.py")),
    ("loophook_unittest.py", include_str!("loophook_unittest.py")),
];

/// The programs that start a Python runner, or put another Python first on the `PATH`.
const LAUNCHERS: [&str; 9] =
    ["python", "python3", "pytest", "coverage", "tox", "uv", "poetry", "pdm", "pipenv"];

/// Steers pytest, unittest and Django, through a `sitecustomize` on the `PYTHONPATH`.
///
/// Many recipes set that variable themselves, so a shim before each launcher adds our folder again.
/// A recipe that also calls its Python by a path runs unsteered. `PYTEST_PLUGINS` is not used,
/// because pytest would then die for want of the plugin.
pub fn steer(folder: &Path, env: &mut Variables) -> Result<()> {
    let scripts = folder.join("python");
    fs_err::create_dir_all(&scripts)?;
    for (name, text) in SCRIPTS {
        fs_err::write(scripts.join(name), text)?;
    }
    let shims = folder.join("wrappers").join("python");
    let (ours, shim_folder) = (shim::quoted(&scripts), shim::quoted(&shims));
    // The shims leave the `PATH`, since pyenv would take one for the system's Python, and loop.
    let first = format!(
        r#"[ -z "${FOLDER_VARIABLE}" ] || case ":$PYTHONPATH:" in
    *:{ours}:*) ;;
    *) export PYTHONPATH={ours}"${{PYTHONPATH:+:$PYTHONPATH}}" ;;
esac
case "$PATH" in
    *{shim_folder}:*) PATH=${{PATH%%{shim_folder}:*}}${{PATH#*{shim_folder}:}} ;;
esac"#
    );
    for program in LAUNCHERS {
        if let Ok(real) = which::which_in(program, Some(env.get("PATH")), folder) {
            shim::write(&shims, program, &real, &first)?;
        }
    }
    env.add_folder("PATH", &shims)?;
    env.add_folder("PYTHONPATH", &scripts)
}
