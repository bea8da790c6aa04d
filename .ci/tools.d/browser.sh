#!/usr/bin/env bash
# For the dashboard: Debian's Chromium with its driver and fonts, and the page's two checkers.
set -euo pipefail

debian=(chromium chromium-driver fonts-inter fonts-noto-cjk)
npm=(@biomejs/biome@2.6.11 typescript@7.1.2)
prefix="$LOOPHOOK_TOOLS/page"

if [[ $(dpkg-query --show --showformat '${db:Status-Status}\n' "${debian[@]}" 2>&1 | sort -u) != installed ]]; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${debian[@]}"
fi

if [[ $(cat "$prefix/installed" 2>/dev/null) != "${npm[*]}" ]]; then
    mkdir -p "$prefix"
    npm install --prefix "$prefix" --save-exact --ignore-scripts --no-audit --no-fund "${npm[@]}"
    echo "${npm[*]}" >"$prefix/installed"
fi

ln -sf /usr/bin/chromium /usr/bin/chromedriver "$prefix"/node_modules/.bin/{biome,tsc} "$LOOPHOOK_TOOLS/bin"
