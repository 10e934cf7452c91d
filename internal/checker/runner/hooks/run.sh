#!/bin/sh
# Runs the user's command, $1, unchanged, in an environment that makes each
# test runner write its results to $BELAY_REPORTS. Every hook is inert without
# that variable and removes it, so a runner that a test starts is not counted.
hooks=${0%/*}
export BELAY_REPORTS="$hooks/reports"
pwd -P >"$BELAY_REPORTS/cwd"

# A shim for a tool that is absent would make the tool seem present.
for tool in go cargo node mvn; do
	command -v "$tool" >/dev/null && PATH=$hooks/$tool:$PATH
done
# A command that names go by its path never meets the shim, so ask the shim for its flags.
case $1 in */go\ *) GOFLAGS=$(go env GOFLAGS 2>/dev/null) && export GOFLAGS PATH="$PATH:$hooks/exec" ;; esac

export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$hooks/python"
# The plugin takes this away again. It serves a command that sets its own PYTHONPATH.
export BELAY_PYTEST_XML="$BELAY_REPORTS/pytest.xml"
export PYTEST_ADDOPTS="${PYTEST_ADDOPTS:-} -o junit_family=xunit1 --junitxml=\$BELAY_PYTEST_XML"
export NODE_OPTIONS="${NODE_OPTIONS:-} --require \"$hooks/js/preload.cjs\""
export RUFF_OUTPUT_FORMAT=concise

sh -c "$1"
status=$?

# Reports are gathered here because build folders may exist only inside the sandbox.
find "$2" \( -name .git -o -name node_modules -o -name .venv -o -name classes -o -name test-classes -o -name resources \
	-o -name testdata -o -name fixtures -o -name incremental \) -prune -o \
	-type f \( -name '*.xml' -o -name '*.tap' \) -newer "$hooks/plan.json" -size -131072 -exec sh -c '
	for file; do
		n=$((${n:-0} + 1))
		cp "$file" "$BELAY_REPORTS/$$.$n.${file##*/}"
	done' sh {} + 2>/dev/null
exit $status
