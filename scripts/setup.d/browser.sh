#!/bin/sh
# Installs Chromium, which the page's tests drive, and the typeface of the page's screenshot.
set -eu

for browser in "${BELAY_TEST_BROWSER:-}" chromium chromium-browser google-chrome; do
	if command -v "$browser" >/dev/null; then
		exit 0
	fi
done
if ! command -v apt-get >/dev/null; then
	echo "the page's tests need Chromium; put it on the PATH, or name it in BELAY_TEST_BROWSER" >&2
	exit 1
fi
echo "installing chromium" >&2
as_root=
[ "$(id -u)" = 0 ] || as_root=sudo
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends chromium fonts-inter
