#!/usr/bin/env bash
# The JavaScript runners that are steered in tests, beside Jest, and the types of the scripts that steer them.
set -euo pipefail

# Vite 7 needs a newer Node than 20.0.
npm=(vitest@3.2.4 vite@6.3.5 mocha@11.8.0 pnpm@9.15.9 c8@10.1.3 @types/node@20.19.0)
prefix="$LOOPHOOK_TOOLS/javascript"

if [[ $(cat "$prefix/installed" 2>/dev/null) != "${npm[*]}" ]]; then
    mkdir -p "$prefix"
    npm install --prefix "$prefix" --save-exact --ignore-scripts --no-audit --no-fund "${npm[@]}"
    echo "${npm[*]}" >"$prefix/installed"
fi
