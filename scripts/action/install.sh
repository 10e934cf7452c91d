#!/usr/bin/env bash
# The action's first step: makes a sandbox work, and builds belay unless the workflow brought its own.
set -euo pipefail

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi
}

sandbox_works() { bwrap --unshare-all --ro-bind / / true 2>/dev/null; }

if [ "$RUNNER_OS" = Linux ] && ! sandbox_works; then
  if ! command -v bwrap >/dev/null; then
    { as_root apt-get update -qq && as_root apt-get install -y -qq --no-install-recommends bubblewrap; } || true
  fi
  # Ubuntu 24.04 restricts user namespaces. Only a machine that is thrown away after the job has that lifted.
  if ! sandbox_works && [ "${RUNNER_ENVIRONMENT:-}" = github-hosted ]; then
    as_root sysctl -qw kernel.apparmor_restrict_unprivileged_userns=0 || true
  fi
  sandbox_works || echo "::notice title=belay::bubblewrap does not work on this runner, so belay will try Landlock"
fi

if [ -n "$INPUT_BELAY" ]; then
  if ! belay=$(command -v -- "$INPUT_BELAY"); then
    echo "::error title=belay::the input belay names no program; give its path, or leave it out to have it built"
    exit 1
  fi
  [[ $belay == /* ]] || belay=$PWD/$belay
elif command -v go >/dev/null; then
  # The job's own Go fetches the toolchain that belay needs, and stays the one that the tests use.
  belay=$RUNNER_TEMP/belay-bin/belay
  env -u GOOS -u GOARCH CGO_ENABLED=0 GOFLAGS=-buildvcs=false GOWORK=off GOTOOLCHAIN=auto go build -C "$GITHUB_ACTION_PATH" -o "$belay" ./cmd/belay
else
  echo "::error title=belay::building belay needs Go; add actions/setup-go before this step, or name a program with the input belay"
  exit 1
fi
echo "belay=$belay" >>"$GITHUB_OUTPUT"
