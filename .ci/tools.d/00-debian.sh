#!/usr/bin/env bash
# Debian packages: the network namespace, the agents' sandboxes and search, two linters,
# tmux, and the downloaders, archiver and shells that the installers and completions meet.
set -euo pipefail

packages=(bubblewrap curl fish iproute2 jq make ripgrep rubocop shellcheck socat tmux wget zip zsh)

missing=()
for package in "${packages[@]}"; do
    if [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
        missing+=("$package")
    fi
done

if ((${#missing[@]})); then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}"
fi
