//! Finds what a check could not find, and says whose fault that is.
//!
//! A program or a third-party package is the environment's. A script or a module of the project's
//! own is the work's: creating it may be the very task.

use std::path::Path;

use crate::runners::reader::command::{CheckLine, CheckOutput};
use crate::runners::reader::scan::Scan;
use crate::syntax::text::clip;
use crate::sys::files::TextFile;

/// Messages that always mean a missing tool. The first hole names it.
const TOOLS: &[&str] = &[
    "error: no such command: `{}`{}",
    "error: no such subcommand: `{}`{}",
    "error: linker `{}` not found{}",
    "error: toolchain '{}' is not installed{}",
    "error: '{}' is not installed for the toolchain{}",
    "error: Failed to spawn: `{}`{}",
    "bundler: command not found: {}",
    "Command not found: {}",
    "error Command \"{}\" not found{}",
    "'{}' is not recognized as an internal or external command{}",
];

/// Messages that always mean a missing dependency.
const DEPENDENCIES: &[&str] = &[
    "no matching package named `",
    "error: failed to download",
    "error: failed to get `",
    "was not found in the pkg-config search path",
    "module lookup disabled by",
    "missing go.sum entry",
    "npx canceled due to missing packages",
    "could not determine executable to run",
    "ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL  Command",
    "ESLint couldn't find the plugin",
    "ESLint couldn't find the config \"",
    "Test environment jest-environment-",
    "MISSING DEPENDENCY",
    "Missing required plugins:",
    "error: unrecognized arguments: --cov",
    "error: unrecognized arguments: -n",
    "error: unrecognized arguments: --timeout",
    "Bundler::GemNotFound",
    "Could not find gem '",
    "in locally installed gems",
    "Could not resolve dependencies for project",
    "or one of its dependencies could not be resolved",
    "Could not resolve all files for configuration",
    "JAVA_HOME is not set",
    "JAVA_HOME environment variable is not defined",
    "Unchecked dependencies for environment",
    "error NU1101",
    "error while loading shared libraries",
    ": Library not loaded: ",
    ": bad interpreter",
    ": cannot execute: required file not found",
    "Cannot connect to the Docker daemon",
];

/// Messages that name a module, after any prefix.
const MODULES: &[(&str, ModuleLanguage)] = &[
    ("{}ModuleNotFoundError: No module named '{}'{}", ModuleLanguage::Python),
    ("{}Error importing plugin {}: No module named{}", ModuleLanguage::Python),
    ("{}: No module named {}", ModuleLanguage::Python),
    ("{}library stub for module named \"{}\"{}", ModuleLanguage::Python),
    ("{}Cannot find module '{}'{}", ModuleLanguage::JavaScript),
    ("{}Cannot find package '{}'{}", ModuleLanguage::JavaScript),
    ("{}Failed to resolve import \"{}\"{}", ModuleLanguage::JavaScript),
    ("{}Failed to load url {} (resolved id{}", ModuleLanguage::JavaScript),
    ("{}cannot load such file -- {}", ModuleLanguage::Ruby),
    ("{}Can't locate {}.pm in @INC{}", ModuleLanguage::Perl),
    ("{}no required module provides package {};{}", ModuleLanguage::Go),
];

/// Packages that projects often use without declaring them, or import under another name.
const WELL_KNOWN: &[&str] = &[
    "PIL",
    "bs4",
    "coverage",
    "cv2",
    "dateutil",
    "django",
    "dotenv",
    "fastapi",
    "flask",
    "google",
    "httpx",
    "hypothesis",
    "minitest",
    "mypy",
    "numpy",
    "pandas",
    "pydantic",
    "pytest",
    "requests",
    "rspec",
    "ruff",
    "scipy",
    "sklearn",
    "torch",
    "yaml",
];
const MANIFESTS: &[&str] = &[
    "pyproject.toml",
    "requirements.txt",
    "requirements-dev.txt",
    "requirements-test.txt",
    "setup.py",
    "setup.cfg",
    "Pipfile",
    "Gemfile",
    "Gemfile.lock",
    "cpanfile",
    "Makefile.PL",
];

#[derive(Clone, Copy, PartialEq)]
enum ModuleLanguage {
    Python,
    JavaScript,
    Ruby,
    Perl,
    Go,
}

pub struct NotFound {
    pub why: String,
    /// It is the project's own, so its lack is a plain failure.
    pub own: bool,
}

/// Looks through `lines`. The environment's fault wins over the project's.
pub fn find<'a>(
    lines: impl Iterator<Item = &'a str>,
    output: &CheckOutput,
    command: &CheckLine,
) -> Option<NotFound> {
    let could_tell = |line: &&str| line.len() < 2_000 && line.len() > 12;
    let lines = lines.filter(could_tell).map(str::trim);
    let found =
        lines.filter_map(|line| program(line, output, command).or_else(|| library(line, output)));
    // Each candidate may cost a search of the output and a look at the disk.
    found.take(20).min_by_key(|missing| missing.own)
}

fn not_installed(name: &str) -> NotFound {
    NotFound { why: format!("`{}` is not installed", clip(name, 100)), own: false }
}

fn not_written(name: &str) -> NotFound {
    NotFound { why: format!("the project's own `{}` was not found", clip(name, 100)), own: true }
}

fn program(line: &str, output: &CheckOutput, command: &CheckLine) -> Option<NotFound> {
    if let Some([name]) = TOOLS.iter().find_map(|template| line.scan(template)) {
        return Some(not_installed(name));
    }
    let name = shell_complaint(line)?.trim_matches(['\'', '‘', '’']);
    // A script may complain, carry on, and fail for a reason of its own.
    let ending = output.text.trim_end();
    let was_fatal = output.exit == 127
        || ending.after_last("\n").contains_any(&["Error 127", "exit code 127"])
        || command.arguments_of(name.after_last("/")).is_some()
        || line.starts_with("bash: ")
            && line.ends_with("not found")
            && output.command.contains(name)
        || output.exit != 0 && ending.ends_with(line) && line.ends_with("not found");
    let is_inside = Path::new(name).is_relative() && !name.starts_with('/')
        || output.root.is_some_and(|root| Path::new(name).starts_with(root));
    let is_installed = name.contains_any(&["venv/", "node_modules/", "vendor/"]);
    let is_script = name.contains('/') || name.ends_with_any(&[".sh", ".bash"]);
    was_fatal.then(|| {
        if is_script && is_inside && !is_installed {
            not_written(name)
        } else {
            not_installed(name)
        }
    })
}

/// The program in a shell's, make's or env's complaint that it does not exist.
fn shell_complaint(line: &str) -> Option<&str> {
    const ENDINGS: [&str; 4] = [
        ": command not found",
        ": Command not found",
        ": not found",
        ": No such file or directory",
    ];
    if let Some([_, name]) = line.scan("zsh:{} command not found: {}") {
        return Some(name);
    }
    let (speaker, name) =
        ENDINGS.iter().find_map(|end| line.strip_suffix(end))?.rsplit_once(": ")?;
    let shell = speaker.before(":").after_last("/").before("[");
    let is_shell =
        matches!(shell, "sh" | "bash" | "dash" | "ash" | "make" | "gmake" | "env" | "timeout")
            || !shell.contains(' ') && (speaker.fits("{}: line {n}") || speaker.fits("{}: {n}"));
    is_shell.then(|| name.trim_start_matches("failed to run command "))
}

fn library(line: &str, output: &CheckOutput) -> Option<NotFound> {
    if line.contains_any(DEPENDENCIES) {
        return Some(NotFound {
            why: format!("a dependency is missing: {}", clip(line, 160)),
            own: false,
        });
    }
    if !line.contains_any(&["module", "package", "load", "locate", "resolve"]) {
        return None;
    }
    let (name, language) = MODULES.iter().find_map(|(template, language)| {
        let [_, name] = line.scan(template)?;
        Some((name.before(" ").trim_matches(['\'', '"']), *language))
    })?;
    Some(if is_own(name, language, output) { not_written(name) } else { not_installed(name) })
}

fn is_own(module: &str, language: ModuleLanguage, output: &CheckOutput) -> bool {
    if module.starts_with_any(&[".", "/", "@/", "~", "#", "src/"]) || module.contains(":\\") {
        return !module.contains("node_modules");
    }
    let top = module.before("/").before(".");
    let in_project = |root: &Path| {
        let places = ["", "src/", "lib/", "tests/"].into_iter();
        let mut paths =
            places.flat_map(|place| ["", ".py", ".rb"].map(|end| format!("{place}{top}{end}")));
        paths.any(|path| root.join(path).exists())
    };
    match language {
        ModuleLanguage::Go => {
            let owner = if module.starts_with_any(&["github.com/", "gitlab.com/"]) { 3 } else { 2 };
            let repository = module.split('/').take(owner).collect::<Vec<_>>().join("/");
            let own = [format!("# {repository}"), format!("FAIL\t{repository}")];
            own.iter().any(|line| output.text.contains(line))
                || output.root.is_some_and(|root| {
                    read(root, "go.mod").contains(&format!("module {repository}"))
                })
        }
        _ if output.root.is_some_and(in_project) => true,
        ModuleLanguage::JavaScript => false,
        _ if WELL_KNOWN.contains(&top) || top.starts_with("pytest_") => false,
        _ => match output.root {
            Some(root) => !is_declared(top, root),
            // Python names a submodule only once it has found the package.
            None if language == ModuleLanguage::Python && module.contains('.') => true,
            None => [format!("test_{top}."), format!("{top}_test."), format!("{top}_spec.")]
                .iter()
                .any(|its_test| output.text.contains(its_test)),
        },
    }
}

/// Whether a manifest lists the package, other than as the project's own name.
fn is_declared(package: &str, root: &Path) -> bool {
    let spelling = |text: &str| text.to_lowercase().replace('-', "_");
    let package = spelling(package);
    MANIFESTS.iter().any(|file| {
        let manifest = spelling(&read(root, file));
        let lines = manifest
            .lines()
            .filter(|line| !line.trim_start().starts_with_any(&["name", "description", "#"]));
        let mut words =
            lines.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
        words.any(|word| {
            word == package
                || word.trim_start_matches("python_").trim_start_matches("py") == package
        })
    })
}

fn read(root: &Path, file: &str) -> String {
    TextFile::read(&root.join(file)).map(|file| file.text).unwrap_or_default()
}
