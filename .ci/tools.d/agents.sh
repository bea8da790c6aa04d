#!/usr/bin/env bash
# The agent CLIs, at the versions that docs/providers.md names.
set -euo pipefail

packages=(
    @anthropic-ai/claude-code@2.1.358
    @google/gemini-cli@0.72.0
    @openai/codex@0.177.3
    opencode-ai@1.19.5
)
prefix="$LOOPHOOK_TOOLS/agents"

if [[ $(cat "$prefix/installed" 2>/dev/null) != "${packages[*]}" ]]; then
    mkdir -p "$prefix"
    npm install --prefix "$prefix" --save-exact --ignore-scripts --no-audit --no-fund "${packages[@]}"
    # Only these two need their install scripts, which put the native binary in place. One of
    # them runs it, so they get no network and a home of their own.
    for script in @anthropic-ai/claude-code/install.cjs opencode-ai/postinstall.mjs; do
        sh "$(dirname "$0")/../offline" \
            env -i HOME="$prefix/home" PATH="$PATH" node "$prefix/node_modules/$script"
    done
    echo "${packages[*]}" >"$prefix/installed"
fi

for cli in claude codex gemini opencode; do
    ln -sfn "$prefix/node_modules/.bin/$cli" "$LOOPHOOK_TOOLS/bin/$cli"
done
ln -sfn "$(node --print process.execPath)" "$LOOPHOOK_TOOLS/bin/node"
