//go:build measure

package policy

import (
	"encoding/csv"
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

var (
	outcomesFile = flag.String("outcomes", "", "CSV `FILE` of task,engine,solved,cost_usd, with every pair present")
	pairsWanted  = flag.String("pairs", "", "`SMALL:LARGE,…` (default: every two models whose names start alike)")
	firstTask    = flag.Int("from", 0, "how many tasks to pass over before the 200 that are replayed")
	shuffleSeed  = flag.Uint64("shuffle", 0, "a `SEED` by which to shuffle the tasks first")
)

func readOutcomes(t *testing.T) map[string][]attemptAt {
	file, err := os.Open(*outcomesFile)
	if err != nil {
		t.Fatalf("%v; give -outcomes the file's absolute path", err)
	}
	defer file.Close()

	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		t.Fatal(err)
	}

	rows = rows[1:]
	slices.SortStableFunc(rows, func(a, b []string) int { return strings.Compare(a[0], b[0]) })
	models := map[string][]attemptAt{}
	for _, row := range rows {
		usd, err := strconv.ParseFloat(row[3], 64)
		if err != nil {
			t.Fatal(err)
		}
		models[row[1]] = append(models[row[1]], attemptAt{row[2] == "true", usd})
	}

	if *shuffleSeed != 0 {
		for _, tasks := range models {
			random := rand.New(rand.NewPCG(*shuffleSeed, 0))
			random.Shuffle(len(tasks), func(i, j int) { tasks[i], tasks[j] = tasks[j], tasks[i] })
		}
	}

	return models
}

// vendorPairs pairs the models whose names start with the same three letters. The small one solves less.
func vendorPairs(models map[string][]attemptAt) (pairs []string) {
	solved := func(name string) int {
		return len(slices.DeleteFunc(slices.Clone(models[name]), func(a attemptAt) bool { return !a.solved }))
	}

	names := slices.Sorted(maps.Keys(models))
	for _, small := range names {
		for _, large := range names {
			if strings.EqualFold(small[:3], large[:3]) && solved(small) < solved(large) {
				pairs = append(pairs, small+":"+large)
			}
		}
	}
	return pairs
}

func TestReplayOfTheDefaultLadderOnEachVendorsPairs(t *testing.T) {
	const tasks, most = 200, 1.2
	models := readOutcomes(t)
	pairs := strings.Split(*pairsWanted, ",")
	if *pairsWanted == "" {
		pairs = vendorPairs(models)
	}

	for _, name := range slices.Sorted(maps.Keys(rosters)) {
		var regrets []float64
		for _, names := range pairs {
			small, large, _ := strings.Cut(names, ":")
			if min(len(models[small]), len(models[large])) < *firstTask+tasks {
				t.Fatalf("%s needs %d tasks for each model", names, *firstTask+tasks)
			}

			regret := pair{models[small][*firstTask:][:tasks], models[large][*firstTask:][:tasks]}.regret(rosters[name])
			regrets = append(regrets, regret)
			if regret > most {
				t.Logf("%s, %s: %.2f times the cost", name, names, regret)
			}
		}

		slices.Sort(regrets)
		within, _ := slices.BinarySearch(regrets, most)
		t.Logf("%s: median %.2f, worst %.2f, and %d of %d pairs within %v",
			name, regrets[len(pairs)/2], regrets[len(pairs)-1], within, len(pairs), most)
		if regrets[len(pairs)/2] > most {
			t.Errorf("%s: the median is over %v", name, most)
		}
	}
}
