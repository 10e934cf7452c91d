package tune

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/belay/belay/internal/host/refusal"
)

func saved(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o640); err != nil {
		t.Fatal(err)
	}
	return path
}

const header = "task,engine,solved,cost_usd\n"

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	t.Parallel()
	want := []Outcome{{Task: "a", Engine: "e", Solved: true, CostUSD: 0.25}, {Task: "b", Engine: "e", CostUSD: 1.5}}
	for name, content := range map[string]string{
		"clean":            header + "a,e,true,0.25\nb,e,false,1.5",
		"Windows":          "\uFEFFTask,Engine,Solved,Cost (USD)\r\na,e,TRUE,$0.25\r\n,,,\r\nb,E,FALSE,$1.50\r\n\r\n",
		"old Mac":          "task,engine,solved,cost_usd\ra,e,1,.25\rb,e,0,15e-1\r",
		"continental":      "sep=;\ntask;engine;solved;cost_usd\na;e;yes;0,25\nb;e;no;1,500\n",
		"tabs and a title": "Results \"May\n\n\tcost_usd\tsolved\tengine\ttask\n1\t0.25\tT\te\ta\n\t1.5\tF\te\tb\n",
		"typed":            "task, engine, solved, cost_usd\n a , \"e\", True , 0.25,\nb, e, False, \"1,5\"\n",
		"stray keys":       header + "a,e.,true,0.25\nb,\uFF45,false,1.5\n",
		"two files joined": header + "a,e,true,0.25\n" + header + "b,e,false,1.5\n",
	} {
		got, err := ReadCSV(saved(t, "o.csv", content))
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestABadFileIsRefusedWithItsLineAndCause(t *testing.T) {
	t.Parallel()
	for content, want := range map[string]string{
		"":                                   "no column named task",
		"task,engine,solved,price\n":         "no column named cost_usd",
		"task,engine,solved,cost_usd,Task\n": "two columns are named task",
		header:                               "no rows",
		"title\n" + header + "a,e,maybe,1\n": `:3: solved is "maybe"`,
		header + "a,e,,1\n":                  `:2: solved is ""`,
		header + "a,e,true\n":                `cost_usd is ""`,
		header + "a,e,true,-1\n":             `cost_usd is "-1"`,
		header + "a,e,true,NaN\n":            `cost_usd is "NaN"`,
		header + "a,e,true,0,25\n":           "5 cells",
		header + "a,e,true,\"1,250\"\n":      "decimals or thousands",
		header + "a,,true,1\n":               "engine is empty",
		header + "a,e,1,1\nA,f,1,1\n":        "differ only in letter case",
		header + "a,e,1,1\na.,f,1,1\n":       "or a full stop",
		header + "\"a,e,true,1\nb,e,1,1\n":   ":2: extraneous or missing",
	} {
		if _, err := ReadCSV(saved(t, "o.csv", content)); !refusal.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", content, err, want)
		}
	}
}
