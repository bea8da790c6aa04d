#!/usr/bin/env bash
# The linter for GitHub Actions workflows: ours, and those that loophook writes.
set -euo pipefail

bash "$(dirname "$0")/../conda" actionlint actionlint=1.7.12
ln -sfn "$LOOPHOOK_TOOLS/actionlint/bin/actionlint" "$LOOPHOOK_TOOLS/bin/actionlint"
