//! A shell script that stands in front of an installed program on the `PATH`.

use std::path::Path;

use anyhow::Result;

use crate::syntax::text::shell_word;
use crate::sys::names;

/// Writes a script named `program` into `folder`. It runs the shell lines in `first`, which have the
/// real program in `$loophook_real`, and then becomes that program.
///
/// A recipe or a test may add folders to the `PATH`, so the script looks for the program anew,
/// behind its own folder. It falls back on `real` if the `PATH` no longer leads to one.
pub fn write(folder: &Path, program: &str, real: &Path, first: &str) -> Result<()> {
    let (shims, real, name) = (quoted(folder), quoted(real), shell_word(program));
    let script = format!(
        r#"#!/bin/sh
loophook_real={real}
loophook_rest=":$PATH:"
loophook_rest=${{loophook_rest##*:{shims}:}}
while [ -n "$loophook_rest" ]; do
    loophook_next=${{loophook_rest%%:*}}/{name}
    if [ -f "$loophook_next" ] && [ -x "$loophook_next" ] && ! [ "$loophook_next" -ef "$0" ]; then
        loophook_real=$loophook_next
        break
    fi
    loophook_rest=${{loophook_rest#*:}}
done
{first}
exec "$loophook_real" "$@"
"#
    );
    let path = folder.join(program);
    fs_err::create_dir_all(folder)?;
    fs_err::write(&path, names::bytes(&script))?;
    #[cfg(unix)]
    fs_err::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    Ok(())
}

/// The path as one word of a shell line.
pub fn quoted(path: &Path) -> String {
    shell_word(&names::of(path))
}
