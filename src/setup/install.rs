//! Installing and uninstalling, which are one operation: make our part of a target equal to what
//! is wanted there, be that everything or nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::manifest::{Manifest, digest};
use super::plan::InstallPlan;
use super::registration::PROGRAM;
use super::settings::{Additions, SettingsFile};
use super::target::{Audience, Target};
use super::templates;
use crate::store::skills::LoopScope;
use crate::sys::files::{self, TextFile};
use crate::sys::git::Repository;

pub fn install(target: &Target) -> Result<InstallPlan> {
    plan(target, true)
}

pub fn uninstall(target: &Target) -> Result<InstallPlan> {
    plan(target, false)
}

/// The installs that apply in `cwd`.
pub fn present(cwd: &Path) -> Vec<Target> {
    Target::all(cwd).into_iter().filter(is_present).collect()
}

/// Makes the loops under `.claude` known to the other hosts that are installed.
pub fn share_loops(cwd: &Path, scope: LoopScope) -> Result<()> {
    let reach = if scope == LoopScope::Global { Audience::Global } else { Audience::Project };
    let mut others =
        present(cwd).into_iter().filter(|other| !other.host.is_native() && other.reach == reach);
    others.try_for_each(|target| install(&target)?.apply())
}

/// Whether an install has left its record or its hook lines here.
pub(super) fn is_present(target: &Target) -> bool {
    let has_hooks = |settings: SettingsFile| !settings.handlers(target.route()).is_empty();
    target.manifest().exists() || target.read_settings().is_ok_and(has_hooks)
}

/// What to tell a user whose host would not find `loophook` by its bare name.
pub fn path_remedy() -> Option<String> {
    if which::which(PROGRAM).is_ok() {
        return None;
    }
    let program = std::env::current_exe().unwrap_or_default();
    Some(format!(
        "`{PROGRAM}` is not on your PATH, so the agent cannot run its hooks; add {} to PATH \
             in your shell's profile, then start the agent from a new terminal",
        program.parent().unwrap_or(&program).display()
    ))
}

fn plan(target: &Target, is_wanted: bool) -> Result<InstallPlan> {
    let route = target.route();
    let mut settings = target.read_settings()?;
    let installed = settings.handlers(route);
    let program = installed.first().map_or(PROGRAM, |handler| &handler.program);
    let registration = route.settings(program)?;
    let mut plan = InstallPlan::below(&target.root);
    let mut manifest = match Manifest::read(&target.manifest())? {
        Some(manifest) => manifest,
        None if installed.is_empty() && !is_wanted => return Ok(plan),
        None if installed.is_empty() => Manifest::default(),
        None => Manifest::with_settings(Additions::all_of(&registration)),
    };
    let mut siblings = Vec::new();
    for sibling in target.siblings() {
        siblings.extend(Manifest::read(&sibling.manifest())?);
    }
    plan_files(&mut plan, target, is_wanted, &mut manifest.files, &siblings)?;

    let wanted = if is_wanted { registration } else { json!({}) };
    settings.reconcile(route, &wanted, &mut manifest.settings)?;
    plan.put_shared(target.settings(), settings.content(&manifest.settings))?;

    let manifest = is_wanted.then_some(manifest);
    let recorded = Manifest::read(&target.manifest())?;
    if manifest != recorded {
        let text = manifest.as_ref().map(Manifest::to_json).transpose()?;
        plan.put(target.manifest(), text.map(String::into_bytes))?;
        // If we are killed half-way, a record must still name the files as ours. So a first record
        // is written before the files, and an old one stays until they are replaced.
        if recorded.is_none() {
            plan.changes.rotate_right(1);
        }
    }
    match (target.host.is_native(), target.reach, siblings.pop()) {
        (_, Audience::Local, project) => plan_excludes(&mut plan, target, manifest, project)?,
        (true, Audience::Project, local @ Some(_)) => {
            plan_excludes(&mut plan, target, local, manifest)?;
        }
        _ => {}
    }
    Ok(plan)
}

/// A file is ours while it has the digest that this install, a sibling or this binary gave it.
fn plan_files(
    plan: &mut InstallPlan,
    target: &Target,
    is_wanted: bool,
    recorded: &mut BTreeMap<String, String>,
    siblings: &[Manifest],
) -> Result<()> {
    let shipped = templates::files(target)?;
    let names: BTreeSet<_> = shipped.keys().chain(recorded.keys()).cloned().collect();
    for name in names {
        let path = target.file(&name);
        let shared: Vec<_> = siblings.iter().filter_map(|other| other.files.get(&name)).collect();
        let latest = shipped.get(&name).map(|text| digest(text));
        let wanted = if is_wanted { shipped.get(&name) } else { None };
        let found = TextFile::read(&path).ok().map(|file| digest(&file.text));
        let mut known = latest.iter().chain(recorded.get(&name)).chain(shared.iter().copied());
        // A file that cannot be read as text has no digest, and so counts as the user's.
        let is_ours = known.any(|known| Some(known) == found.as_ref());
        if path.exists() && !is_ours {
            plan.keep(path);
            continue;
        }
        match wanted.zip(latest) {
            Some((text, latest)) => {
                if found.as_ref() != Some(&latest) {
                    plan.put(path, Some(text.clone().into_bytes()))?;
                }
                recorded.insert(name, latest);
            }
            None => {
                if shared.is_empty() {
                    plan.put(path, None)?;
                }
                recorded.remove(&name);
            }
        }
    }
    Ok(())
}

/// Hides from git what belongs to the local install and not to the project's.
fn plan_excludes(
    plan: &mut InstallPlan,
    target: &Target,
    local: Option<Manifest>,
    project: Option<Manifest>,
) -> Result<()> {
    let Some(repository) = Repository::find(&target.root) else { return Ok(()) };
    let local_target = Target { reach: Audience::Local, ..target.clone() };
    let shared = project.unwrap_or_default().files;
    let hidden = local.into_iter().flat_map(|local| {
        let own = local.files.into_keys().filter(|name| !shared.contains_key(name));
        own.map(|name| target.folder.join(name))
            .chain([local_target.settings(), local_target.manifest()])
    });
    let line = |path: &Path| exclude_pattern(path.strip_prefix(&repository.top).unwrap_or(path));
    // Worktrees share the file, so each install has a block of its own.
    let worktree = repository.git_dir.file_name().unwrap_or_default().to_string_lossy();
    let begin = format!("# loophook install --local: {worktree} {}\n", line(&target.folder));
    let end = "# end of loophook\n";
    let lines: String = hidden.map(|path| line(&path) + "\n").collect();
    let block = if lines.is_empty() { lines } else { format!("{begin}{lines}{end}") };

    let path = repository.common_dir.join("info/exclude");
    let old = files::if_present(fs_err::read_to_string(&path))?.unwrap_or_default();
    let around =
        old.split_once(&begin).and_then(|(head, rest)| Some((head, rest.split_once(end)?.1)));
    let (head, tail) = around.unwrap_or(("", &old));
    let new = format!("{head}{block}{tail}");
    if new != old {
        plan.put(path, Some(new.into_bytes()))?;
    }
    Ok(())
}

fn exclude_pattern(path: &Path) -> String {
    let mut pattern = String::new();
    for part in path {
        pattern.push('/');
        for c in part.to_string_lossy().chars() {
            if matches!(c, '\\' | '*' | '?' | '[') {
                pattern.push('\\');
            }
            pattern.push(if c == '\n' { '?' } else { c });
        }
    }
    pattern
}
