package rig

// Words is the cheapest project with counted tests: `sh tests/run.sh` prints
// TAP, and wants each of a.txt and b.txt to say "right". Only b.txt does.
func Words() Files {
	return Files{"a.txt": "wrong\n", "b.txt": "right\n", "belay.toml": "verify = 'sh tests/run.sh'\n", "tests/run.sh": `echo "TAP version 13"
n=0 status=0
for word in a b; do
  n=$((n + 1))
  if grep -qx right $word.txt; then echo "ok $n - $word"; else echo "not ok $n - $word"; echo "# $word.txt:1: want right"; status=1; fi
done
echo "1..$n"
exit $status
`}
}
