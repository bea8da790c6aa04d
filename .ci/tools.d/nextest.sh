#!/usr/bin/env bash
# cargo-nextest, one of the runners that are steered.
set -euo pipefail

bash "$(dirname "$0")/../conda" nextest cargo-nextest=0.9.132
