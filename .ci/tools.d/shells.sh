#!/usr/bin/env bash
# The shells that load our completions. PowerShell also runs install.ps1.
set -euo pipefail

bash "$(dirname "$0")/../conda" shells powershell=7.6.6
# Not its launcher in bin/, which cannot be run through a link.
ln -sfn "$LOOPHOOK_TOOLS/shells/powershell/pwsh" "$LOOPHOOK_TOOLS/bin/pwsh"

for shell in fish zsh; do
    ln -sfn "/usr/bin/$shell" "$LOOPHOOK_TOOLS/bin/$shell"
done
