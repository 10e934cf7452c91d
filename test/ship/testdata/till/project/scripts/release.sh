#!/bin/sh
# Usage: release.sh FILE... Copies the files into a new release under $TILL_ROOT, and makes it the current one.
set -e
release=$(mktemp -d "$TILL_ROOT/release-XXXXXX")
cp -R "$@" "$release"
readlink "$TILL_ROOT/current" > previous-release
ln -sfn "$release" "$TILL_ROOT/current"
