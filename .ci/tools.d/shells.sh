#!/usr/bin/env bash
# The shells that load our completions. PowerShell also runs install.ps1.
set -euo pipefail

packages=(powershell=7.6.6)
prefix="$LOOPHOOK_TOOLS/shells"

if [[ $(cat "$prefix/installed" 2>/dev/null) != "${packages[*]}" ]]; then
    rm -rf "$prefix"
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "${packages[@]}"
    echo "${packages[*]}" >"$prefix/installed"
fi

# Not its launcher in bin/, which cannot be run through a link.
ln -sfn "$prefix/powershell/pwsh" "$LOOPHOOK_TOOLS/bin/pwsh"
for shell in fish zsh; do
    ln -sfn "/usr/bin/$shell" "$LOOPHOOK_TOOLS/bin/$shell"
done
