//! What tools put into a project. This counts as ignored, since many projects have no rule for it.
//! Like an ignore rule, it never applies to a file that git tracks.

use std::path::Path;

use crate::syntax::text::listed;

const CACHES: [&str; 13] = [
    "node_modules",
    "site-packages",
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".venv",
    ".tox",
    ".nox",
    ".nyc_output",
    ".gradle",
    "CMakeFiles",
];

/// What a tool leaves at the top of a folder that is all its own.
const MARKERS: [&str; 4] = ["CACHEDIR.TAG", "conda-meta", "meson-private", ".rustc_info.json"];

/// What Python and its installers put at the top of a virtual environment, besides hidden files.
const ENVIRONMENT_PARTS: &str =
    "pyvenv.cfg CACHEDIR.TAG bin Scripts lib lib64 Lib include Include share etc man";

/// Whether a folder is a cache, an environment or a build folder, by the names that it `has`.
pub fn is_filled_by_tool(folder: &Path, has: impl Fn(&str) -> bool) -> bool {
    if has("pyvenv.cfg") {
        return is_only_an_environment(folder);
    }
    let has_python = has("activate") || has("python");
    folder.ends_with("node_modules")
        || (has_python && is_part_of_environment(folder))
        || MARKERS.into_iter().any(&has)
        || (has("CMakeCache.txt") && !has("CMakeLists.txt"))
}

/// `python -m venv app` makes an environment in a folder that may have sources too.
fn is_only_an_environment(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let mut entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let above = folder.parent().and_then(Path::file_name).unwrap_or_default();
    let is_a_runners = above == ".tox" || above == ".nox";
    name.ends_with("env")
        || is_a_runners
        || entries.all(|entry| is_part_of_environment(&entry.path()))
}

/// Whether this is one of the entries at the top of a virtual environment that belong to it.
pub fn is_part_of_environment(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    (name.starts_with('.') || listed(ENVIRONMENT_PARTS, &name))
        && path.with_file_name("pyvenv.cfg").exists()
}

/// Whether the name alone says that a tool made this folder.
pub fn is_tool_folder(path: &Path, name: &str) -> bool {
    CACHES.contains(&name)
        || name.ends_with(".egg-info")
        || name.ends_with(".dist-info")
        || path.ends_with(".claude/worktrees")
}

/// Whether a tool keeps in this folder only what it would otherwise work out again.
pub fn is_cache(folder: &Path) -> bool {
    const NAMES: [&str; 7] = [
        "__pycache__",
        ".pytest_cache",
        ".mypy_cache",
        ".ruff_cache",
        "node_modules/.cache",
        "node_modules/.vite",
        "node_modules/.vite-temp",
    ];
    NAMES.iter().any(|name| folder.ends_with(name))
}

/// Whether a tool wrote this file among the sources, as CMake and `configure` do.
pub fn is_tool_file(path: &Path, name: &str, is_beside: impl Fn(&str) -> bool) -> bool {
    match name {
        "CMakeCache.txt" | "CTestTestfile.cmake" | "cmake_install.cmake" | "config.status" => true,
        "Makefile" | "build.ninja" => is_beside("CMakeFiles") || is_beside("Makefile.in"),
        "pyvenv.cfg" => is_beside("bin") || is_beside("Scripts"),
        "lib64" => is_beside("pyvenv.cfg"),
        ".DS_Store" | ".eslintcache" | ".coverage" => true,
        // Claude Code notes the person's "don't ask again" here.
        "settings.local.json" => path.ends_with(".claude/settings.local.json"),
        _ => false,
    }
}

/// Whether a copy of the project is better off without this folder. Compiled Python names the
/// original's files, and what rustc keeps for incremental builds is large and tied to its path.
pub fn is_tied_to_its_path(folder: &Path) -> bool {
    match folder.file_name().and_then(|name| name.to_str()) {
        Some("__pycache__") => !folder.iter().any(|part| part == "site-packages"),
        Some("incremental") => folder.with_file_name(".fingerprint").exists(),
        _ => false,
    }
}

/// Whether a file that starts with these bytes is a program, a library or an object file.
pub fn is_compiled(content: &[u8]) -> bool {
    const STARTS: [&[u8]; 5] =
        [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"!<arch>\n", b"MZ\x90\0"];
    STARTS.iter().any(|start| content.starts_with(start))
}
