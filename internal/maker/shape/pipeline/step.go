package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/maker"
	"github.com/belay/belay/internal/policy"
)

// step is the search for one change at one target.
type step struct {
	*attempt
	plan
	n    int
	view view
	// chosen is the best sample so far.
	chosen candidate
	// drawn identifies the samples, to tell when a worker repeats itself.
	drawn []string
	// correction tells the next samples what was wrong with the form of an earlier one.
	correction string
	// gaveUp is the reason for which a sample gave up, and partingWords all that it said.
	gaveUp, partingWords string
	paired               bool
	// echoed says that the worker has copied the faulty code. It is then not shown that code again.
	echoed bool
	// firstAfterEcho is the first sample that was drawn without sight of that code.
	firstAfterEcho int
}

const (
	// batchSize is how many samples are drawn before any of them is tested, so that the smallest can win.
	batchSize = 3
	// programSamples is lower, since each is a whole run of an agent program.
	programSamples = 2
	// A first attempt's first sample of each prompt is greedy. All others are drawn at this temperature.
	temperature = 0.8
)

func (s *step) run(ctx context.Context) (ending, error) {
	samples, width := cmp.Or(s.Limits.Samples, 1+batchSize), batchSize
	if s.Worker.IsProgram() {
		samples, width = min(samples, programSamples), 1
	}

	err := s.tryRenames(ctx)

	// The first sample is drawn alone, and the others in batches.
	first, last := 1, 1
	for first <= samples && s.chosen.Verdict < movedOn && s.gaveUp == "" && err == nil {
		var drawn []candidate
		drawn, err = s.drawToFit(ctx, first, last)
		// Samples that were paid for are tested even if the next one could not be had.
		if judgeErr := s.judgeAll(ctx, drawn); err == nil {
			err = judgeErr
		}

		first, last = last+1, min(last+width, samples)
	}

	if err != nil && s.chosen.Verdict < movedOn {
		return ending{}, err
	}

	end, concludeErr := s.conclude(ctx)
	if end.rule == policy.RulePassed {
		return end, concludeErr
	}

	return end, err
}

// drawToFit halves the prompt for as long as the server finds it too long.
func (s *step) drawToFit(ctx context.Context, first, last int) ([]candidate, error) {
	for {
		prompt, err := s.prompt(ctx, first)
		if err != nil {
			return nil, err
		}

		drawn, err := s.drawAll(ctx, prompt, first, last)
		fault, ok := errors.AsType[*engine.Fault](err)
		if !ok || fault.Kind != engine.TooLong || s.room <= leastRoom {
			return drawn, err
		}

		room := max(min(s.room, len(prompt))/2, leastRoom)
		if fault.Window > 0 {
			room = min(room, roomIn(fault.Window, s.Worker.MaxOutput))
		}

		s.room, err = record(s.Journal, fmt.Sprintf("shrink/%d/%d", s.n, s.room), func() (int, maker.Step, error) {
			const format = "the prompt of %d bytes was too long for the server; now at most %d"
			return room, maker.Step{Kind: "shrink", Summary: fmt.Sprintf(format, len(prompt), room)}, nil
		})
		if err != nil {
			return nil, err
		}
	}
}

// drawAll returns the samples that it could get, beside the first error.
func (s *step) drawAll(ctx context.Context, prompt string, first, last int) ([]candidate, error) {
	drawn := make([]candidate, last-first+1)
	errs := make([]error, len(drawn))
	var group errgroup.Group
	var failed atomic.Bool
	group.SetLimit(cmp.Or(s.Worker.Concurrency, batchSize))

	for i := range drawn {
		group.Go(func() error {
			if !failed.Load() {
				drawn[i], errs[i] = s.draw(ctx, prompt, first+i)
				failed.CompareAndSwap(false, errs[i] != nil)
			}
			return nil
		})
	}

	_ = group.Wait() // errs holds them in the samples' order, which a replay repeats
	drawn = slices.DeleteFunc(drawn, func(c candidate) bool { return c.sample == 0 })

	for _, err := range errs {
		if err != nil {
			return drawn, err
		}
	}

	return drawn, nil
}

func (s *step) draw(ctx context.Context, prompt string, sample int) (candidate, error) {
	key := fmt.Sprintf("step/%d/sample/%d/room/%d", s.n, sample, s.room)
	if s.Worker.IsProgram() {
		reply, left, err := s.Engine.Drive(ctx, key, maker.Turn{Prompt: prompt, Tree: s.tree})
		if err != nil {
			return candidate{}, err
		}
		return s.fromTree(ctx, sample, reply, left)
	}

	req := engine.Request{
		Messages:    []engine.Message{{Role: engine.User, Text: prompt}},
		Temperature: new(temperature),
		Seed:        s.Attempt*10_000 + s.n*100 + sample,
	}
	if (sample == 1 || sample == s.firstAfterEcho) && s.Attempt <= 1 && s.failures[s.Target.String()] == 0 {
		req.Temperature = new(0.0)
	}
	if !s.Worker.Reasons() {
		req.MaxOutput = min(s.view.replyTokens(), cmp.Or(s.Worker.MaxOutput, s.view.replyTokens()))
	}

	if s.Worker.CanPrefill() {
		req.Prefill, req.Stop = s.view.prefill(s.failures[s.Target.String()] > 0 && sample%batchSize == 1)
		if !s.found.Passed && !aboutComments().MatchString(s.Task) { // or the task may be about the docstring
			req.Prefill = s.view.prime(req.Prefill)
		}
	}

	reply, err := s.Engine.Complete(ctx, key, req)
	if err != nil {
		return candidate{}, err
	}

	return s.fromReply(ctx, sample, req.Prefill, reply)
}
