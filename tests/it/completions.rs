//! Each real shell loads the completions the way docs/install.md says, and completes with them.

use crate::support::Sandbox;

/// Checks a shell, given a script that prints its candidates for the line in `$LINE`.
fn completes(script: &str) {
    let mut sandbox = Sandbox::without_git("project");
    sandbox.use_tools();
    sandbox.write("../complete", script);
    for (line, wanted, unwanted) in [
        ("loophook dis", "disarm", "doctor"),
        ("loophook sign r", "remove", "resume"),
        ("loophook install --d", "--dry-run", "--global"),
    ] {
        sandbox.set_env("LINE", line);
        let output = sandbox.sh("timeout 120 ../complete").ok();
        assert_eq!(output.stderr, "");
        output.says(wanted).never_says(unwanted);
    }
}

#[test]
fn bash() {
    completes(
        r#"#!/usr/bin/env bash
eval "$(loophook completions bash)"
read -ra COMP_WORDS <<<"$LINE"
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
function=$(complete -p loophook | sed -E 's/.* -F ([^ ]+) .*/\1/')
"$function" loophook "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
echo "${COMPREPLY[@]}"
"#,
    );
}

#[test]
#[ignore = "needs fish"]
fn fish() {
    completes(
        r"#!/usr/bin/env fish
mkdir -p ~/.config/fish/completions
loophook completions fish > ~/.config/fish/completions/loophook.fish
complete --do-complete $LINE
",
    );
}

/// Only its line editor completes, so this types the line and a tab into a terminal.
#[test]
#[ignore = "needs zsh"]
fn zsh() {
    completes(
        r#"#!/usr/bin/env zsh
cat > ~/.zshrc <<'EOF'
autoload -U compinit && compinit -u
eval "$(loophook completions zsh)"
report() { print -r -- $BUFFER > ~/line; exit }
zle -N report && bindkey '^G' report
PS1='ready> '
EOF
zmodload zsh/zpty
zpty terminal TERM=xterm zsh -i
zpty -r terminal screen '*ready> *'
zpty -wn terminal $LINE$'\t\C-g'
zpty -r terminal > /dev/null
cat ~/line
"#,
    );
}

#[test]
#[ignore = "needs PowerShell"]
fn powershell() {
    completes(
        r"#!/bin/sh
POWERSHELL_TELEMETRY_OPTOUT=1 exec pwsh -NoProfile -NonInteractive -Command '
loophook completions powershell | Out-String | Invoke-Expression
(TabExpansion2 $env:LINE).CompletionMatches.CompletionText'
",
    );
}

#[test]
fn an_unknown_shell_is_told_the_known_ones() {
    let sandbox = Sandbox::without_git("project");
    sandbox.loophook(&["completions", "csh"]).exits(2).says("bash").says("powershell");
}
