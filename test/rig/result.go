package rig

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// Result is a finished belay command.
type Result struct {
	t              testing.TB
	Args           []string
	Exit           int
	Stdout, Stderr string
}

func (r Result) String() string {
	return fmt.Sprintf("belay %q exited %d\n--- stdout\n%s--- stderr\n%s", r.Args, r.Exit, r.Stdout, r.Stderr)
}

// Want fails the test unless belay exited with the code and printed each phrase on either stream.
func (r Result) Want(exit int, phrases ...string) Result {
	r.t.Helper()
	if r.Exit != exit {
		r.t.Fatalf("want exit %d: %s", exit, r)
	}

	for _, phrase := range phrases {
		if !strings.Contains(r.Stdout+r.Stderr, phrase) {
			r.t.Fatalf("want %q in the output: %s", phrase, r)
		}
	}

	return r
}

// Decode reads stdout as JSON.
func (r Result) Decode(v any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), v); err != nil {
		r.t.Fatalf("%v: %s", err, r)
	}
}

// Status is the JSON of a run, declared apart from the product's own type so
// that a renamed field fails the tests.
type Status struct {
	ID, Status, Patch, Receipt string
	CostUSD                    float64 `json:"cost_usd"`
	Gate                       *struct{ ID, Kind, Detail string }
	Attempts                   []Attempt
}

// Attempt is the JSON of one attempt.
type Attempt struct {
	N                                          int
	Engine, Tier, Shape, Verdict, Rule, Reason string
	EffortRequested                            string `json:"effort_requested"`
	EffortAchieved                             string `json:"effort_achieved"`
	Skills                                     []string
	CostUSD                                    float64 `json:"cost_usd"`
}

// Status reads the run that a command printed with --json.
func (r Result) Status() (s Status) {
	r.t.Helper()
	r.Decode(&s)
	return s
}
