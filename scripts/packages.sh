#!/bin/sh
# Builds a snapshot's packages into dist/: for every target, or with "here" for this machine's alone.
set -eu
cd "$(dirname "$0")/.."

PATH=$PATH:$PWD/.cache/goreleaser/bin
if ! command -v goreleaser >/dev/null; then
	if ! command -v micromamba >/dev/null; then
		echo "building packages needs GoReleaser 2; install it from https://goreleaser.com/install/" >&2
		exit 1
	fi
	micromamba create -y -q -p "$PWD/.cache/goreleaser" --override-channels -c conda-forge goreleaser=2
fi

narrow=
[ "${1:-}" != here ] || narrow="s/targets: .*/targets: [$(go env GOOS)_$(go env GOARCH)]/"
sed "$narrow" .goreleaser.yaml | goreleaser release --snapshot --clean --parallelism 1 --timeout 2h --config -
