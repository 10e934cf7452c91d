package policy

// Verdict is how an attempt came out.
type Verdict string

// The verdicts. Only the checker gives Verified.
const (
	Verified Verdict = "verified"
	Failed   Verdict = "failed"
	Tampered Verdict = "tampered"
	Flaky    Verdict = "flaky"
	Overfit  Verdict = "overfit"
	Vetoed   Verdict = "vetoed"
	NoChange Verdict = "no_change"
	GaveUp   Verdict = "gave_up"
	Timeout  Verdict = "timeout"
)
