# shellcheck shell=sh disable=SC2154 # shim.sh sets hooks and real
# Has go test start each test binary through belay-gotest. Flags go in GOFLAGS so
# that they also reach a go test that "go run" or "go tool" starts.
{
	read -r version
	read -r flags
} <<END
$("$real" env GOVERSION GOFLAGS 2>/dev/null)
END
case $version:$flags in
go1.1[0-9].* | go1.1[0-9]:* | *belay-gotest*) ;; # framed output came with Go 1.20
*) export GOFLAGS="$flags -count=1 -exec=belay-gotest" PATH="$PATH:$hooks/exec" ;;
esac
