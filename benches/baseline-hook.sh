#!/usr/bin/env bash
# The least that a Stop hook in bash and jq can do, as a yardstick: find the session's state,
# count the pass, run the check, and block. It takes no snapshot and reads no evidence.
set -uo pipefail

payload=$(cat)
state="$LOOPHOOK_HOME/baseline-$(jq -r .session_id <<<"$payload").json"
[ -f "$state" ] || exit 0

check=$(jq -r .check "$state")
jq '.iteration += 1' "$state" >"$state.new" && mv "$state.new" "$state"
if ! output=$(bash -o pipefail -c "$check" 2>&1 </dev/null); then
    jq -Rs '{decision: "block", reason: .[-4000:]}' <<<"$output"
fi
