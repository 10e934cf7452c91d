package policy

import "fmt"

// Concern is something that a verdict leaves open, and that a person should know before trusting the patch.
type Concern struct {
	Kind ConcernKind `json:"kind"`
	// Path is from the repository's root, and Line counts in the patched file. Either may be unknown.
	Path string `json:"path,omitempty"`
	Line int    `json:"line,omitempty"`
	Text string `json:"text"`
}

// ConcernKind sorts concerns for scripts. Later releases may add kinds.
type ConcernKind string

// The kinds of concern.
const (
	// Unreached says that tests which exist did not run, or may not have.
	Unreached ConcernKind = "unreached"
	// Unneeded says that no test notices when a change is undone.
	Unneeded ConcernKind = "unneeded"
	// Survivor says that no test notices a small fault put into a changed line.
	Survivor ConcernKind = "survivor"
	// Disputed says that a reviewer's test fails on the patch, and that no attempt could satisfy it.
	Disputed ConcernKind = "disputed"
	// Unreviewed says that a review was due, and did not take place.
	Unreviewed ConcernKind = "unreviewed"
	// Dependency says that the patch adds or changes a dependency.
	Dependency ConcernKind = "dependency"
	// TestsChanged says that existing tests were rewritten or removed, or that such edits were left out of the patch.
	TestsChanged ConcernKind = "tests_changed"
	// Suspect says that something looks wrong, though not surely enough to turn the patch down.
	Suspect ConcernKind = "suspect"
	// Unsteady says that a test both passed and failed, and that the patch is not blamed for it.
	Unsteady ConcernKind = "flaky"
	// LeftOut says that part of the worker's answer is not in the patch, or that part of a refactor may not be.
	LeftOut ConcernKind = "left_out"
)

// Detail is the concern's text after its place, if it has one: "calc.py:6: no test notices…".
func (c Concern) Detail() string {
	switch {
	case c.Path == "":
		return c.Text
	case c.Line == 0:
		return c.Path + ": " + c.Text
	}

	return fmt.Sprintf("%s:%d: %s", c.Path, c.Line, c.Text)
}
