//go:build linux

package fleet

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/belay/belay/test/rig"
)

var (
	chaosRuns    = flag.Int("runs", 16, "runs in the chaos test")
	chaosWorkers = flag.Int("workers", 3, "workers in the chaos test")
)

func TestNoRunIsLostOrVerifiedTwiceUnderKillsAndADatabaseCrash(t *testing.T) {
	t.Parallel()
	const callUSD, budgetUSD = 0.01, 0.1
	runs, random := *chaosRuns, rand.New(rand.NewPCG(1, 2))
	model := rig.NewModel(t, func(call rig.Call) rig.Answer {
		time.Sleep(200 * time.Millisecond) // so that kills find calls in flight
		return mend(call)
	})
	db, config := newPostgres(t), model.Engine("api", "deep")+"billing = 'metered'\nmax_output = 10\nprice = { input = 0, output = 1000 }\n"
	author := db.machine(rig.Words(), config)
	for n := range runs {
		enqueue(author, fmt.Sprintf("chaos-%d.", n), "--budget", fmt.Sprint(budgetUSD))
	}

	machines, workers := make([]*rig.User, *chaosWorkers), make([]*rig.Process, *chaosWorkers)
	for n := range machines {
		machines[n] = db.machine(nil, config)
		workers[n] = machines[n].Start("worker")
	}
	ended := func() int {
		return int(db.number("SELECT count(*) FROM runs WHERE status NOT IN ('running', 'queued')"))
	}
	kills, crashed := 0, false
	for done := 0; done < runs; {
		// Kills follow progress and not the clock, so that a slow machine sees as many.
		next := min(done+1+random.IntN(min(runs/4, 16)), runs)
		for ; done < next; done = ended() {
			rig.Eventually(t, "another run ends", func() bool { time.Sleep(100 * time.Millisecond); return ended() > done })
		}
		time.Sleep(time.Duration(random.IntN(300)) * time.Millisecond)
		n := random.IntN(len(workers))
		// One that was still starting when the database went down has rightly refused.
		if result := workers[n].End(syscall.SIGKILL); result.Exit != -1 && strings.Contains(result.Stderr, "at a time") {
			t.Errorf("a worker had ended by itself: %s", result)
		}
		if !crashed && done >= runs/2 {
			db.stop()
			db.start()
			crashed = true
		}
		workers[n], kills = machines[n].Start("worker"), kills+1
	}
	for _, w := range workers {
		w.End(syscall.SIGKILL)
	}

	var list []rig.Status
	author.Belay("status", "--json", "--limit", fmt.Sprint(runs+1)).Want(0).Decode(&list)
	for _, s := range list {
		if s.Status != "verified" || len(s.Attempts) != 1 || s.CostUSD > budgetUSD {
			t.Errorf("%+v", s)
		}
	}
	const deliveries = "FROM events WHERE kind = 'delivered'"
	if all, distinct := db.number("SELECT count(*) "+deliveries), db.number("SELECT count(DISTINCT run) "+deliveries); len(list) != runs || all != float64(runs) || all != distinct {
		t.Errorf("%d runs became %d, of which %v were delivered %v times", runs, len(list), distinct, all)
	}
	calls, task := map[string]int{}, regexp.MustCompile(`chaos-\d+\.`)
	for _, call := range model.Calls() {
		calls[task.FindString(call.Body)]++
	}
	for name, n := range calls {
		if float64(n)*callUSD > budgetUSD {
			t.Errorf("%s made %d calls, which is past its budget", name, n)
		}
	}
	// A worker has one call in flight, and a run needs two.
	repeated := len(model.Calls()) - 2*runs
	if repeated < 0 || repeated > kills {
		t.Errorf("%d kills repeated %d calls", kills, repeated)
	}
	t.Logf("%d runs on %d workers: %d kills, one database crash, %d calls repeated", runs, len(workers), kills, repeated)
}
