#!/bin/sh
# Starts each service, waits until it is ready, and then becomes the command.
# Usage: services.sh DIR [NAME START READY SECONDS]... -- COMMAND...
# While a service is awaited, DIR/.fault holds its name and what went wrong.

dir=$1
shift

# Databases refuse root. In a user namespace that maps nobody, root keeps its own files and loses its name.
as_user=
if [ "$(id -u)" = 0 ] && unshare -U true 2>/dev/null; then
	as_user="unshare -U"
fi

fault() { printf '%s\n%s\n' "$name" "$1" >"$dir/.fault"; }

in_service() {
	# shellcheck disable=SC2086 # as_user is two words or none
	BELAY_SERVICE_DIR="$dir/$name" $as_user /bin/sh -c "$1" </dev/null
}

await() {
	fault "was not ready within ${seconds}s"
	{ sleep "$seconds" && kill $$; } >/dev/null 2>&1 &
	watchdog=$!
	if in_service "$ready" >/dev/null 2>&1; then
		fault "passed its ready command before it was started, so another server answers there"
		exit 1
	fi
	{ in_service "$start" || echo $? >"$dir/$name.exit"; } >"$dir/$name.log" 2>&1 &
	until in_service "$ready" >"$dir/$name.ready" 2>&1; do
		if [ -s "$dir/$name.exit" ]; then
			fault "exited $(cat "$dir/$name.exit") before it was ready"
			exit 1
		fi
		sleep 0.05
	done
	kill "$watchdog"
}

while [ "$1" != -- ]; do
	name=$1 start=$2 ready=$3 seconds=$4
	shift 4
	mkdir "$dir/$name" || exit
	await
done
shift
rm "$dir/.fault"
exec "$@"
