#!/bin/sh
# Compares belay's shapes with Aider and mini-swe-agent on QuixBugs. It takes
# hours; run it again to carry on. Arguments go to test/scaffolds (try -help).
set -eu
cd "$(dirname "$0")/.."
work=$PWD/.cache/scaffolds

# venv NAME PACKAGE... keeps each program's dependencies apart.
venv() {
	dir=$work/$1
	shift
	[ "$(cat "$dir/installed" 2>/dev/null)" = "$*" ] && return
	echo "installing $*" >&2
	python3 -m venv "$dir"
	"$dir/bin/pip" install --quiet --disable-pip-version-check "$@"
	echo "$*" >"$dir/installed"
}
venv pytest pytest==9.2.0 pytest-timeout==2.4.0
venv aider aider-chat==0.86.2
venv mini mini-swe-agent==2.4.6

if [ -z "${QUIXBUGS:-}" ]; then
	QUIXBUGS=$work/QuixBugs.git
	[ -d "$QUIXBUGS" ] || git clone --quiet --bare https://github.com/jkoppel/QuixBugs "$QUIXBUGS"
fi

# shellcheck source=scripts/demo-engine.sh
. scripts/demo-engine.sh
go build -o "$work/scaffolds" ./test/scaffolds
exec "$work/scaffolds" -quixbugs "$QUIXBUGS" -belay bin/belay -config "$config" -tools "$work" -results "$work/results.jsonl" "$@"
