#!/bin/sh
# Installs the MCP Inspector into .cache/inspector (about 300 MB), and drives "belay mcp" with its command line.
set -eu
cd "$(dirname "$0")/.."

packages='node@22.22.0 @modelcontextprotocol/inspector@2.12.0'
top=$PWD/.cache/inspector
if [ "$(cat "$top/installed" 2>/dev/null)" != "$packages" ]; then
	echo "installing the MCP Inspector" >&2
	mkdir -p "$top"
	# shellcheck disable=SC2086 # a list of packages
	npm install --prefix "$top" --save-exact --no-audit --no-fund --loglevel error $packages
	echo "$packages" >"$top/installed"
fi
go test -count=1 -tags conformance -run Inspector ./test/mcp "$@"
