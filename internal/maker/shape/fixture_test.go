package shape_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/host/site"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/maker"
	"github.com/belay/belay/internal/maker/shape"
	"github.com/belay/belay/internal/maker/skill"
	"github.com/belay/belay/internal/policy"
	"github.com/belay/belay/test/rig"
)

// attempt is a job on a real repository and sandbox, with a scripted engine and a ledger in memory.
// Each "BUG" in code.txt is a red test, "SYNTAX" fails the build, and test.txt is protected.
type attempt struct {
	maker.Job
	t    *testing.T
	user *rig.User
	// model and agent script the engine. A key is asked once; a replay takes the recorded answer.
	model func(ctx context.Context, key string, req engine.Request) (engine.Reply, error)
	agent func(turn maker.Turn) (engine.Reply, workspace.Tree)

	mu       sync.Mutex
	answers  map[string]answer
	steps    map[string]maker.Step
	kinds    []string
	requests []engine.Request
	prompts  []string
	// fuse, if positive, counts down the calls and steps until a crash.
	fuse int
}

type answer struct {
	reply engine.Reply
	tree  workspace.Tree
	err   error
}

var errCrash = errors.New("crash")

func newAttempt(t *testing.T, files rig.Files) *attempt {
	t.Parallel()
	all := rig.Files{"code.txt": "one BUG\ntwo\n", "test.txt": "assert\n"}
	for name, content := range files {
		all[name] = content
	}

	a := &attempt{t: t, user: rig.NewUser(t, all)}
	home := filepath.Join(filepath.Dir(a.user.Home), "state")
	t.Cleanup(func() { _ = workspace.RemoveAll(home) })
	a.Job = maker.Job{Task: "Remove the fault.", Verify: "make check", Protected: []string{"test.txt"}, Attempt: 1,
		Limits: policy.Limits{Rounds: 4, Steps: 40}, Engine: a, Checks: a, Journal: a}
	a.Worker.Kind, a.Worker.Window, a.Worker.MaxOutput, a.Worker.Price = engine.KindOpenAI, 128_000, 4096,
		&policy.Price{}
	a.Repo = must(workspace.Open(t.Context(), a.user.Repo, home))
	a.Base = must(a.Repo.Snapshot(t.Context()))
	a.Sites = must(site.Open(t.Context(), site.Options{Repo: a.Repo, Home: home, Environ: a.user.Env}))
	t.Cleanup(func() { _ = a.Sites.Close() })
	a.startAt(a.Base)
	a.forget()

	return a
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func (a *attempt) startAt(tree workspace.Tree) {
	a.Start, a.Findings = tree, must(a.Test(a.t.Context(), tree))
}

// forget empties the ledger, so that the next run is a new attempt.
func (a *attempt) forget() {
	a.answers, a.steps, a.kinds, a.requests, a.prompts = map[string]answer{}, map[string]maker.Step{}, nil, nil, nil
}

func (a *attempt) loadSkills() {
	a.Guide = must(must(skill.Load(a.Repo.FS(a.t.Context(), a.Base), "")).Start("", nil))
}

// says scripts the model with replies in order, for a new attempt. The last is given again and again.
func (a *attempt) says(replies ...engine.Reply) {
	a.forget()
	a.model = func(context.Context, string, engine.Request) (engine.Reply, error) {
		return replies[min(len(a.requests), len(replies))-1], nil
	}
}

// leaves scripts an agent program that leaves these contents in code.txt, one a round.
func (a *attempt) leaves(contents ...string) {
	a.forget()
	a.Worker.Kind = engine.KindCLI
	a.agent = func(turn maker.Turn) (engine.Reply, workspace.Tree) {
		return engine.Reply{Text: "THE TRANSCRIPT"}, a.with(turn.Tree, "code.txt", contents[len(a.prompts)-1])
	}
}

func (a *attempt) with(tree workspace.Tree, path, content string) workspace.Tree {
	return must(a.Repo.Write(a.t.Context(), tree, workspace.File{Path: path, Data: []byte(content)}))
}

func (a *attempt) read(tree workspace.Tree, path string) string {
	data, _ := a.Repo.Read(context.Background(), tree, path)
	return string(data)
}

// ends runs a shape, which must end by the rule.
func (a *attempt) ends(s policy.Shape, rule policy.Rule) maker.Outcome {
	a.t.Helper()
	out, err := shape.Run(a.t.Context(), s, &a.Job)
	if err != nil || out.Rule != rule {
		a.t.Fatalf("got %+v, %v; want the rule %s\nsteps: %v\n%s", out, err, rule, a.kinds, a.told(len(a.requests)-1))
	}
	return out
}

// told is the last message of the nth request, from 0.
func (a *attempt) told(n int) string {
	if n < 0 || n >= len(a.requests) {
		return fmt.Sprintf("(there are %d requests)", len(a.requests))
	}
	return a.requests[n].Messages[len(a.requests[n].Messages)-1].Text
}

func (a *attempt) holds(text string, phrases ...string) {
	a.t.Helper()
	for _, phrase := range phrases {
		if unwanted, negated := strings.CutPrefix(phrase, "!"); strings.Contains(text, unwanted) == negated {
			a.t.Errorf("want %q in:\n%.3000s", phrase, text)
		}
	}
}

func (a *attempt) count(kind string) int {
	return len(slices.DeleteFunc(slices.Clone(a.kinds), func(k string) bool { return k != kind }))
}

// once answers from the ledger, or else notes the question, asks it and records the answer.
func (a *attempt) once(key string, note func(), ask func() answer) answer {
	a.mu.Lock()
	known, ok := a.answers[key]
	crashes := !ok && a.blows()
	if !ok && !crashes {
		note()
	}

	a.mu.Unlock()
	if crashes {
		return answer{err: errCrash}
	}
	if !ok {
		known = ask()
	}

	a.mu.Lock()
	defer a.mu.Unlock()

	if fault, faulted := errors.AsType[*engine.Fault](known.err); known.err == nil || faulted && !fault.Capacity() {
		a.answers[key] = known
	}

	return known
}

func (a *attempt) blows() bool {
	a.fuse--
	return a.fuse == 0
}

func (a *attempt) Complete(ctx context.Context, key string, req engine.Request) (engine.Reply, error) {
	got := a.once(key, func() { a.requests = append(a.requests, req) }, func() (got answer) {
		got.reply, got.err = a.model(ctx, key, req)
		return got
	})
	return got.reply, got.err
}

func (a *attempt) Drive(_ context.Context, key string, turn maker.Turn) (engine.Reply, workspace.Tree, error) {
	got := a.once(key, func() { a.prompts = append(a.prompts, turn.Prompt) }, func() (got answer) {
		got.reply, got.tree = a.agent(turn)
		return got
	})
	return got.reply, got.tree, got.err
}

func (a *attempt) Step(key string, perform func() (maker.Step, error)) (maker.Step, error) {
	a.mu.Lock()
	step, known := a.steps[key]
	crashes := !known && a.blows()
	a.mu.Unlock()

	if crashes {
		return step, errCrash
	}
	if known {
		return step, nil
	}

	step, err := perform()
	a.mu.Lock()
	defer a.mu.Unlock()

	if err == nil {
		a.steps[key], a.kinds = step, append(a.kinds, step.Kind)
	}

	return step, err
}

func (a *attempt) Protects(path string) bool { return path == "test.txt" }
func (a *attempt) Forbids(path string) bool  { return a.Protects(path) }

func (a *attempt) Rewritten(context.Context, workspace.Tree) ([]string, error) { return nil, nil }

func (a *attempt) Quick(_ context.Context, tree workspace.Tree, _ []string) (string, error) {
	if strings.Contains(a.read(tree, "code.txt"), "SYNTAX") {
		return "code.txt:1: bad syntax", nil
	}
	return "", nil
}

func (a *attempt) Test(_ context.Context, tree workspace.Tree) (maker.Findings, error) {
	code := a.read(tree, "code.txt")
	f := maker.Findings{Red: strings.Count(code, "BUG"), Broken: strings.Count(code, "SYNTAX"), Category: "assertion",
		Text: "FAILED on " + strings.TrimSpace(code)}
	switch {
	case a.read(tree, "test.txt") != "assert\n":
		f.Category = "tampered"
	case f.Broken > 0:
		f.Category = "build"
	case f.Red == 0:
		f = maker.Findings{Passed: true}
	}

	return f, nil
}

type object = map[string]any

func encode(v any) string { return string(must(json.Marshal(v))) }

func text(s string) engine.Reply { return engine.Reply{Text: s} }

func call(tool string, arguments object) engine.Reply {
	return engine.Reply{ToolCalls: []engine.ToolCall{{ID: "id", Name: tool, Arguments: encode(arguments)}}}
}

func bash(command string) engine.Reply { return call("bash", object{"command": command}) }

func replace(path, search, with string) engine.Reply {
	return call("edit", object{"path": path, "search": search, "replace": with})
}

// transition is a reply under state. An empty command means done.
func transition(patch, command string) engine.Reply {
	action := object{"tool": "bash", "command": command}
	if command == "" {
		action = object{"tool": "done"}
	}
	return text(`{"state_patch":` + patch + `,"action":` + encode(action) + `}`)
}

const mend = "sed -i s/BUG/ok/ code.txt"

var done = text("Done.")
