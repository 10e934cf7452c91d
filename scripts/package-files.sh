#!/bin/sh
# Writes what a package holds besides the program: completions, and the licences of the code that is linked in.
set -eu
cd "$(dirname "$0")/.."
export CGO_ENABLED=0
out=.cache/package
mkdir -p $out/completions

go build -ldflags '-s -w' -o $out/belay ./cmd/belay
for shell in bash zsh fish; do
	$out/belay completion $shell >$out/completions/belay.$shell
done

{
	echo "go $(go env GOROOT)"
	for os in linux darwin; do
		GOOS=$os go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/belay
	done
} | sort -u | while read -r module dir; do
	printf '\n======== %s\n\n' "$module"
	find "$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) -exec cat {} +
done >$out/NOTICES
