//go:build measure

package checkouts

import (
	"testing"
	"time"

	"github.com/belay/belay/test/rig"
)

// BenchmarkWarmRun times a whole run, with an instant worker and test, against "git worktree add" on Go's source tree.
func BenchmarkWarmRun(b *testing.B) {
	u := rig.NewUser(b, rig.Words())
	u.Sh(`cp -RL "$(go env GOROOT)/src" src; chmod -R u+w src; git add -A; git -c gc.auto=0 commit -qm source`)
	u.Configure(rig.Agent("agent", fix))
	timed := func(do func()) time.Duration {
		start := time.Now()
		do()
		return time.Since(start)
	}
	belay := func() { u.Belay("run", "fix a").Want(0) }
	belay()
	var run, worktree time.Duration
	for b.Loop() {
		run += timed(belay)
		worktree += timed(func() { u.Sh("git worktree add -q --detach ../worktree") })
		u.Sh("git worktree remove ../worktree")
	}
	b.ReportMetric(float64(run.Milliseconds())/float64(b.N), "ms/run")
	b.ReportMetric(float64(run)/float64(worktree), "run/worktree")
}
