package policy

// Limits is one shape's ceiling. Zero means no limit of that kind.
type Limits struct {
	// Rounds is how often the worker may hand in a tree and get the checker's findings back.
	Rounds int `toml:"rounds" json:"rounds,omitempty"`
	// Steps bounds a pipeline's steps, or a loop's actions.
	Steps int `toml:"steps" json:"steps,omitempty"`
	// Paths bounds the files that an attempt may change.
	Paths int `toml:"paths" json:"paths,omitempty"`
	// Samples bounds the draws for one pipeline step, or the width of a fanout.
	Samples int `toml:"samples" json:"samples,omitempty"`
	// Retrieval is what a loop's worker gets for reading the repository.
	Retrieval Retrieval `toml:"retrieval" json:"retrieval,omitempty"`
}

// Retrieval is how a worker may read the repository. It is an axis of its own, apart from skills.
type Retrieval string

// The levels of retrieval.
const (
	RetrievalNone       Retrieval = "none"
	RetrievalTargeted   Retrieval = "targeted"
	RetrievalBounded    Retrieval = "bounded"
	RetrievalStructural Retrieval = "structural"
)

// Retrievals lists the levels from least to most.
var Retrievals = []Retrieval{RetrievalNone, RetrievalTargeted, RetrievalBounded, RetrievalStructural}

// UnmarshalText accepts a level's name in any letter case.
func (r *Retrieval) UnmarshalText(b []byte) error { return Choose(r, "retrieval", b, Retrievals) }

// Rule names what ended an attempt.
type Rule string

// The rules that end an attempt.
const (
	RulePassed      Rule = "passed"       // the step check found nothing red
	RuleDone        Rule = "done"         // the worker stopped of its own accord
	RuleGaveUp      Rule = "gave_up"      // the worker gave up, with a reason
	RuleSameFailure Rule = "same_failure" // three failures of one category
	RuleRepeated    Rule = "repeated"     // the worker repeated an action to no effect
	RuleTampered    Rule = "tampered"     // a round's tree touched a protected path
	RuleCeiling     Rule = "ceiling"      // one of the shape's limits
	RuleTimeout     Rule = "timeout"      // --timeout
	RuleCap         Rule = "cap"          // the rung's spend cap
	RuleEngineError Rule = "engine_error" // the engine failed, and not for want of capacity
)

// SameFailureLimit is how many failures of one category end an attempt.
const SameFailureLimit = 3

// Streak applies the escalation rule to one attempt. The zero value is ready.
type Streak struct {
	failures map[string]int
	actions  map[string]bool
}

// Fail counts a failure and reports whether its category has reached the limit.
func (s *Streak) Fail(category string) bool {
	if s.failures == nil {
		s.failures = map[string]int{}
	}
	s.failures[category]++
	return s.failures[category] >= SameFailureLimit
}

// Repeats records an action and reports whether it was seen before. The key
// should hold the action, the tree it ran on and its result, since running the
// tests again after an edit is no repeat.
func (s *Streak) Repeats(key string) bool {
	if s.actions == nil {
		s.actions = map[string]bool{}
	}
	seen := s.actions[key]
	s.actions[key] = true
	return seen
}

// Progress forgets the failures so far, because the attempt has moved forward.
func (s *Streak) Progress() { clear(s.failures) }
