package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// boundGarbage collects once the garbage reaches 8 MB, or a fifth of a large
// heap. Go's default lets the heap double, and a big repository's indexes make that dear.
func boundGarbage() {
	if os.Getenv("GOGC") != "" {
		return
	}
	const slack = 8 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	var pace func(struct{})
	pace = func(struct{}) {
		metrics.Read(live)
		debug.SetGCPercent(int(min(max(100*slack/(live[0].Value.Uint64()+1), 20), 200)))
		runtime.AddCleanup(new(*byte), pace, struct{}{}) // runs after the next collection
	}
	runtime.AddCleanup(new(*byte), pace, struct{}{})
}
