#!/usr/bin/env bash
# Installs the agent programs that npm has, at pinned versions, and has each fix a bug through belay against a
# scripted model server. It needs Linux, with iproute2. Arguments go to the tests, as in:
#   scripts/conformance.sh -test.run 'Fixes/codex'
#   scripts/conformance.sh -record    (rewrites the parsers' fixtures)
set -euo pipefail
cd "$(dirname "$0")/.."

agents=$PWD/.cache/agents
packages=(
  node@22.22.0 # qwen needs it; under Node 20 npm picks an old qwen without warning
  @anthropic-ai/claude-code@2.1.358
  @openai/codex@0.177.3
  @google/gemini-cli@0.72.0
  @qwen-code/qwen-code@0.24.4
  opencode-ai@1.19.5
  @github/copilot@1.0.102
)

if [[ "$(cat "$agents/installed" 2>/dev/null)" != "${packages[*]}" ]]; then
  echo "Installing the agent programs into .cache/agents (about 1.7 GB)" >&2
  mkdir -p "$agents"
  npm install --prefix "$agents" --save-exact --no-audit --no-fund --loglevel error "${packages[@]}"
  echo "${packages[*]}" >"$agents/installed"
fi

# Nothing can be fetched in the namespace, so everything is built first.
CGO_ENABLED=0 go build -o bin/belay ./cmd/belay
go test -c -tags conformance -o bin/conformance.test ./test/conformance

# Only loopback is up there, so an agent can reach no real server. The processes end with the namespace.
alone=(unshare --net --pid --fork --kill-child --mount-proc)
[[ $EUID == 0 ]] || alone+=(--user --map-current-user --keep-caps)
cd test/conformance
exec "${alone[@]}" sh -c 'ip link set lo up && setpriv --ambient-caps -all --inh-caps -all "$@"' sh \
  ../../bin/conformance.test -test.v -test.parallel 2 -test.timeout 40m "$@"
