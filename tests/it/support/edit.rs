//! Edits written as one shell line, for tables of cases.

use super::Sandbox;

/// `s OLD NEW FILE` replaces the first `OLD`, which must be there; `a TEXT FILE` appends a line.
/// Both read `\n` and `\t`.
const VERBS: &str = r#"
set -e
s() {
  printf -v old %b "$1"; printf -v new %b "$2"; text=$(<"$3")
  [[ $text == *"$old"* ]] || { echo "$3 has no $1" >&2; exit 1; }
  printf '%s\n' "${text/"$old"/"$new"}" >"$3"
}
a() { mkdir -p "$(dirname "$2")"; printf '%b\n' "$1" >>"$2"; }
"#;

impl Sandbox {
    #[track_caller]
    pub fn edit(&self, line: &str) {
        self.sh(&format!("{VERBS}{line}")).ok();
    }
}
