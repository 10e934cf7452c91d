#!/bin/sh
# Installs what the tests of sandboxes, checkouts and services need: bubblewrap,
# git-lfs and PostgreSQL from the system's packages, and pnpm into .cache/pnpm.
set -eu

pnpm=10.18.3
bin=$PWD/.cache/tools/bin
mkdir -p "$bin"

# Debian keeps the server's programs off the PATH.
find_postgres() {
	for initdb in "$(command -v initdb || true)" /usr/lib/postgresql/*/bin/initdb; do
		if [ -x "$initdb" ]; then
			dirname "$(readlink -f "$initdb")"
			return
		fi
	done
}

missing=
command -v bwrap >/dev/null || missing="$missing bubblewrap"
command -v git-lfs >/dev/null || missing="$missing git-lfs"
[ -n "$(find_postgres)" ] || missing="$missing postgresql"
if [ -n "$missing" ]; then
	if ! command -v apt-get >/dev/null; then
		echo "the tests need these packages:$missing; install them, and run make test again" >&2
		exit 1
	fi
	echo "installing$missing" >&2
	as_root=
	[ "$(id -u)" = 0 ] || as_root=sudo
	$as_root apt-get update -qq
	# shellcheck disable=SC2086 # a list of packages
	$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
fi
for tool in initdb postgres pg_isready psql; do
	ln -sf "$(find_postgres)/$tool" "$bin/$tool"
done

if ! grep -qs "\"version\": \"$pnpm\"" .cache/pnpm/node_modules/pnpm/package.json; then
	echo "installing pnpm" >&2
	npm install --prefix .cache/pnpm --loglevel=error --no-audit --no-fund --ignore-scripts --save-exact "pnpm@$pnpm"
fi
ln -sf "$PWD/.cache/pnpm/node_modules/.bin/pnpm" "$bin/pnpm"
