package agent

import (
	"encoding/json"
	"strings"
)

// callOpening is how a tool call begins when it is written as text.
const callOpening = `{"name": "`

// startsCall reports whether belay begins the next reply as a tool call. A small model that has just described an
// action, in a notation of its own, will do so again whatever it is told, but it completes a call that is begun for it.
func (w *Worker) startsCall() bool {
	return w.missedCall && w.promptData().Native && w.job.Worker.CanPrefill() && !w.Answers && !w.memory.asked
}

// wholeCall joins the opening to the rest of a call, and mends wrong brackets after its last argument.
func wholeCall(rest string) string {
	call := callOpening + rest
	if closed := strings.TrimRight(call, ")]}> \n") + "}}"; !json.Valid([]byte(call)) && json.Valid([]byte(closed)) {
		return closed
	}

	return call
}
