package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/host/text"
	"github.com/belay/belay/internal/maker"
	"github.com/belay/belay/internal/maker/state"
	"github.com/belay/belay/internal/policy"
)

// maxShrinks bounds the tries at a prompt that the server finds too long.
const maxShrinks = 4

// call sends the next request, and a smaller one for as long as the server finds it too long.
func (w *Worker) call(ctx context.Context) (engine.Reply, error) {
	var tooLong error
	for shrinks, refused := 0, 0; ; shrinks++ {
		w.calls++
		if err := w.fit(); err != nil {
			return engine.Reply{}, err
		}

		request := w.request()
		size := sizeOf(request)
		if shrinks > 0 && (size >= refused || shrinks > maxShrinks) {
			return engine.Reply{}, tooLong
		}

		request.MaxOutput = w.window.reply(size)
		reply, err := w.job.Engine.Complete(ctx, fmt.Sprintf("%s/call%d", w.Key, w.calls), request)
		fault, faulted := errors.AsType[*engine.Fault](err)
		if !faulted || fault.Kind != engine.TooLong {
			if err == nil && !reply.Estimated {
				w.window.calibrate(size, reply.Usage.Prompt())
				w.memory.meter.RecordUsage(reply.Usage)
			}
			if request.Prefill != "" && len(reply.ToolCalls) == 0 {
				reply.Text = wholeCall(reply.Text)
			}

			return reply, err
		}

		tooLong, refused = err, size
		w.window.shrink(size, fault.Window)

		// Under state the procedure is immutable from the first action on.
		if w.memory.mode != maker.State || len(w.observations) == 1 {
			w.memory.procedure = w.procedure()
		}
	}
}

func (w *Worker) request() engine.Request {
	r := engine.Request{System: w.memory.procedure, Messages: w.memory.messages()}
	r.Seed = int(crc32.ChecksumIEEE(fmt.Append(nil, w.job.Attempt, w.Key, w.calls)) >> 1)
	if data := w.promptData(); data.JSON {
		r.Schema = state.ReplySchema
	} else if data.Native {
		r.Tools = data.tools()
	}

	if w.startsCall() {
		r.Prefill, r.Stop = callOpening, []string{"\n\n"}
	}
	if w.Sample > 1 {
		r.Temperature = new(0.8)
	}

	return r
}

// fit folds the transcript into the state if the worker has sent a patch for it,
// truncates it if it would overflow the window, and asks for a patch if a fold is due.
func (w *Worker) fit() error {
	m := &w.memory
	before := sizeOf(w.request())
	fixed := before - m.size()
	room := w.window.room() - fixed
	if !m.structured() {
		room -= len(w.patchRequest())
	}

	folded := m.foldIfPatched(w.state)
	full := len(m.turns) > 0 && m.size()+m.largestTurn() > room
	if m.size() > room {
		folded = m.truncate(w.state, room) || folded
	}

	if folded {
		summary := fmt.Sprintf("folded the transcript: %d bytes to %d", before, fixed+m.size())
		if err := w.note("fold", summary, w.state.String()); err != nil {
			return err
		}
	}

	pays := m.mode == maker.Auto && w.foldPays()
	if (full || pays) && m.mayAsk() {
		m.askForPatch(w.patchRequest())
	}

	return nil
}

func (w *Worker) patchRequest() string { return render("fold", w.promptData()) }

func (w *Worker) foldPays() bool {
	m, tokens := &w.memory, w.window.tokens
	left := cmp.Or(w.job.Limits.Steps, math.MaxInt) - w.steps
	sizes := state.Sizes{
		Transcript: tokens(m.size()),
		State:      tokens(w.state.Size()),
		Ask:        tokens(len(w.patchRequest())),
		Patch:      tokens(m.expectedPatch()),
	}
	return m.meter.Pays(*w.job.Worker.Price, sizes, left)
}

// reject answers a reply that cannot be acted on. Nothing has changed and nothing has run.
func (w *Worker) reject(reply engine.Reply, problem error) (Stop, error) {
	why := text.Line(problem.Error(), 500)
	if err := w.note("reject", "reply rejected: "+why, ""); err != nil {
		return Stop{}, err
	}
	if w.replies.Fail("reply") {
		reason := fmt.Sprintf("%d replies in a row could not be used; the last: %s", policy.SameFailureLimit, why)
		return Stop{Rule: policy.RuleSameFailure, Reason: reason, CannotLoop: !errors.Is(problem, errCutOff)}, nil
	}

	w.missedCall = true
	w.memory.addRejection(w.state, reply, why)
	return Stop{}, nil
}

func sizeOf(r engine.Request) int {
	size := len(r.System) + sizeOfMessages(r.Messages)
	for _, tool := range r.Tools {
		size += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	return size
}

func sizeOfMessages(messages []engine.Message) (size int) {
	const framing = 16
	for _, m := range messages {
		size += framing + len(m.Text)
		for _, call := range m.ToolCalls {
			size += 2*framing + len(call.Arguments)
		}
	}

	return size
}
