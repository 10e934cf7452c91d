#!/bin/sh
# Fixes the bug in a copy of examples/shipping with a small model that runs on
# this machine. It needs no account and spends nothing. Arguments go to "belay run".
set -eu
cd "$(dirname "$0")/.."
belay=$PWD/bin/belay

for tool in git python3; do
	command -v "$tool" >/dev/null || { echo "The demo needs $tool. Install it, then run this again." >&2; exit 1; }
done
# shellcheck source=scripts/demo-engine.sh
. scripts/demo-engine.sh

project=$cache/demo/shipping
export BELAY_HOME="$cache/demo/state"
unset BELAY_DATABASE_URL
# A fresh state too, or a server fault in the last demo would still be held against the engine.
rm -rf "$project" "$BELAY_HOME"
cp -R examples/shipping "$project"
cd "$project"
git init --quiet
git add --all
git -c user.name=belay -c user.email=demo@example.invalid -c commit.gpgsign=false commit --quiet --no-verify --message "Price parcels"

task="Checkout crashes when a customer types the country code in lower case."
echo "The first run downloads the model (3.4 GB by default) and imports it, which takes several minutes."
echo
echo "\$ belay run \"$task\" --verify \"python3 -m unittest\" --engine local --apply"
"$belay" run "$task" --verify "python3 -m unittest" --engine local --apply --config "$config" --timeout 15m "$@"
echo
echo "\$ git diff    # in $project"
git --no-pager diff
