// Package maker is what a shape sees of a run: the job, a metered engine, step
// checks and a journal. Its subpackages hold all that writes a patch.
//
// A shape is straight-line code that is run again from its start after a crash
// or a gate. Engine and Journal answer from the ledger for keys that they have
// seen, so a shape must derive its keys and its choices from those answers
// alone, never from a clock or a random source. If a request differs from the
// one stored under its key, all from there on is done afresh.
package maker

import (
	"context"
	"errors"
	"time"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/host/blob"
	"github.com/belay/belay/internal/host/site"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/policy"
)

// Job is one attempt's work.
type Job struct {
	Task string
	// Verify is the command that proves the task.
	Verify string
	// Rules is the repository's AGENTS.md or CLAUDE.md, from the frozen base.
	Rules string
	// Base is the contract's tree. Start is where this attempt begins: the base, or the best tree so far.
	Base, Start workspace.Tree
	// Findings is what the checker found on Start.
	Findings Findings
	// Earlier holds one bounded note for each earlier attempt: how it ended, and what it learned.
	// The notes are for a worker to read. A shape decides by EarlierSteps, the journals of those attempts in order.
	Earlier      []string
	EarlierSteps []Step
	// Diagnosis says why the last attempt was stuck, if it was. Opinion is a stronger model's view of that, if any.
	Diagnosis, Opinion string
	// EditTests says that the worker may rewrite existing tests, which a person is then asked to approve.
	EditTests bool
	// Protected describes the read-only paths, for the worker to read.
	Protected []string

	// Attempt is this attempt's number, from 1. It seeds samples, so that a retry draws new ones.
	Attempt int
	Worker  engine.Projection
	Limits  policy.Limits
	Context Context
	// CheckTime is how long the verify command took on the base.
	CheckTime time.Duration

	Repo    *workspace.Repo
	Sites   *site.Group
	Blobs   blob.Store
	Engine  Engine
	Checks  Checks
	Journal Journal
	// Guide is nil when no skill is loaded.
	Guide Guide
}

// Context is how an API worker's loop keeps its prompt.
type Context string

// The ways to keep context.
const (
	History Context = "history"
	Shadow  Context = "shadow"
	State   Context = "state"
	Auto    Context = "auto"
)

// UnmarshalText accepts a context's name in any letter case.
func (c *Context) UnmarshalText(b []byte) error {
	return policy.Choose(c, "context", b, []Context{History, Shadow, State, Auto})
}

// Outcome is what a shape hands to the checker. A shape that returns an error
// still returns its best tree so far, so that partial work is kept. A fanout's journal stores it.
type Outcome struct {
	Tree workspace.Tree `json:"Tree"`
	Rule policy.Rule    `json:"Rule"`
	// Reason adds to Rule in a sentence: which ceiling, which failure, why the worker gave up.
	Reason string `json:"Reason"`
	// Message is the worker's closing words about Tree, if it had any: plain text of at most MaxMessage bytes.
	Message string `json:"Message,omitempty"`
	// Learned passes to the next rung. It is findings, never a transcript.
	Learned []string `json:"Learned"`
	// CannotLoop says that the engine could not keep to a loop's protocol, so its fallback shape applies.
	CannotLoop bool `json:"CannotLoop"`
	// Concerns are what the shape noticed about Tree. They can only add to the checker's.
	Concerns []policy.Concern `json:"Concerns,omitempty"`
}

// MaxMessage bounds a worker's closing words, in bytes.
const MaxMessage = 2000

// ErrSpent is returned by an Engine when a budget or cap allows no further call.
var ErrSpent = errors.New("no budget left for this call")

// Engine is the attempt's worker, metered and recorded. It is safe for
// concurrent use. A shape may handle an *engine.Fault of kind TooLong by
// shrinking its prompt under a new key; it returns any other error as it is.
type Engine interface {
	// Complete calls a model API. The key is unique within the attempt.
	Complete(ctx context.Context, key string, req engine.Request) (engine.Reply, error)
	// Drive runs an agent program on a tree and returns the tree that it left, also beside an error.
	Drive(ctx context.Context, key string, turn Turn) (engine.Reply, workspace.Tree, error)
}

// Turn is one run of an agent program.
type Turn struct {
	Prompt string
	Tree   workspace.Tree
	// Attach gives the worker belay's own commands, such as "belay skills open".
	Attach site.Attachment
}

// Checks are a shape's step checks. They run where the worker cannot reach and
// never see the holdout. They steer a shape; they verify nothing.
type Checks interface {
	// Protects reports whether a path, from the repository's root, is a test or a part of the harness, where no fix can lie.
	Protects(path string) bool
	// Forbids reports whether any change to a path is tampering. A test may be added to, so it is no such path.
	Forbids(path string) bool
	// Rewritten lists the files in which a tree does more to the tests than add to them. It runs none.
	Rewritten(ctx context.Context, tree workspace.Tree) ([]string, error)
	// Quick parses or lints the paths that a step changed. It returns "" or what is wrong.
	Quick(ctx context.Context, tree workspace.Tree, paths []string) (string, error)
	// Test runs the guard and the tests once. Results are remembered by tree.
	Test(ctx context.Context, tree workspace.Tree) (Findings, error)
}

// Findings is what a check found, localized and bounded.
type Findings struct {
	Passed bool `json:"passed"`
	// Red counts the contract's red tests that still fail, and Broken the green ones that no longer pass.
	Red    int `json:"red"`
	Broken int `json:"broken"`
	// Category groups like failures for the escalation rule: tampered, build, broken, timeout or assertion.
	Category string `json:"category,omitempty"`
	// PassesOwnTests says that a tampered tree passes the tests as it rewrote them, which a person could accept.
	PassesOwnTests bool `json:"passes_own_tests,omitempty"`
	// Text is feedback for a worker: failing tests, assertions, file:line.
	Text     string    `json:"text,omitempty"`
	Failures []Failure `json:"failures,omitempty"`
}

// Failure is one failing test, build error or diagnostic.
type Failure struct {
	Test string `json:"test"`
	// File holds the test, if known. Paths are from the repository's root.
	File string `json:"file,omitempty"`
	// Message is the assertion or error in a few lines, and Output its bounded trace.
	Message string `json:"message,omitempty"`
	Output  string `json:"output,omitempty"`
}

// Improves reports whether f is progress over before: fewer red tests, and none broken.
func (f Findings) Improves(before Findings) bool {
	return f.Passed || f.Category != "tampered" && f.Broken == 0 && f.Red < before.Red
}

// Journal records an attempt's steps. It is safe for concurrent use.
type Journal interface {
	// Step returns the step recorded under key, or else performs it and records it.
	Step(key string, perform func() (Step, error)) (Step, error)
}

// Step is one thing that an attempt did.
type Step struct {
	// Kind is a short word: locate, sample, trim, bash, edit, round, skill, state, fold.
	Kind   string `json:"kind"`
	Sample int    `json:"sample,omitempty"`
	// Summary is one line for the terminal and for "belay explain".
	Summary string `json:"summary"`
	// Tree is the workspace after the step, if the step has one.
	Tree workspace.Tree `json:"tree,omitempty"`
	// Result is what the shape needs back on a replay, such as an observation.
	Result string `json:"result,omitempty"`
}

// Guide is an attempt's place in the skill tree. The run records each node that it opens.
type Guide interface {
	// Prompt holds the bodies on the path from the root, and the signals of the current node's children.
	Prompt() string
	// Brief is the current node in a sentence or two, for a light model's prompt.
	Brief() string
	// Route opens the children that the nodes' own rules choose for a task and its failure.
	Route(task, failure string) error
	// Open moves to a child of the current node and returns what that node shows.
	Open(name string) (string, error)
	// Path is the observed trace from the root.
	Path() []string
}
