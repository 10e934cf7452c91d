#!/bin/sh
# Runs one Go test binary with framed output, and keeps that output as a report.
hooks=${0%/*/*}
case ${BELAY_REPORTS:+on}:$1 in on:*.test) ;; *) exec "$@" ;; esac
unset BELAY_REPORTS
GOFLAGS=${GOFLAGS%% -count=1 \"-exec=*}
binary=$1
shift
dir=$(pwd -P)

# The plan is empty, or has three lines for each package to run: its folder,
# the tests that suffice (empty for all), and the tests to add to any filter.
found='' only='' also=''
while read -r folder && read -r only && read -r also; do
	[ "$folder" = "$dir" ] && found=1 && break
	only='' also=''
done <"$hooks/go.plan"

filter='' framed='' cover=''
for arg; do
	shift
	case $arg in
	-test.v=test2json) framed=1 && continue ;;
	-test.v=*) continue ;;
	-test.run=*) filter=${arg#*=} && continue ;;
	-test.failfast*) [ -n "$also" ] && continue ;;
	-test.coverprofile=*) cover=1 ;;
	esac
	set -- "$@" "$arg"
done
if [ -e "$hooks/alone" ]; then
	filter=${also:-^$}
elif [ -n "$filter" ]; then
	filter=$filter${also:+|$also}
elif [ -e "$hooks/narrow" ] && [ -z "$cover" ]; then # a coverage threshold needs every test
	[ -n "$found" ] || exit 0
	filter=${only:+$only${also:+|$also}}
fi

report=$(mktemp "$hooks/reports/gotest.XXXXXX")
printf '%s\n' "$dir" >"$report"
"$binary" -test.v=test2json "-test.run=$filter" "$@" >>"$report" 2>&1
status=$?
if [ -n "$framed" ]; then tail -n +2 "$report"; else tail -n +2 "$report" | LC_ALL=C tr -d '\026'; fi
printf '\n\026exit %d\n' $status >>"$report"
exit $status
