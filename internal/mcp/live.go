package mcp

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/belay/belay/internal/host/refusal"
	"github.com/belay/belay/internal/host/text"
	"github.com/belay/belay/internal/run"
)

const (
	// defaultWait ends a call before the minute after which most clients give up on one.
	defaultWait = 45 * time.Second
	longestWait = time.Hour
	pollEvery   = 250 * time.Millisecond
)

// liveRun is a run that this server is taking forward.
type liveRun struct {
	done chan struct{}
	// doing is the latest news. The server's mu guards it.
	doing string
}

// launch takes forward, in the background, the run that own returns.
func (s *server) launch(own func() (*run.Run, error)) (string, error) {
	s.admitting.Lock()
	defer s.admitting.Unlock()
	s.mu.Lock()
	busy := slices.Sorted(maps.Keys(s.live))
	s.mu.Unlock()
	if len(busy) >= s.Parallel {
		return "", refusal.Errorf("the user allows %s at once; wait for %s with get_run, or use cancel_run", text.Count(s.Parallel, "run"), strings.Join(busy, " or "))
	}
	r, err := own()
	if err != nil {
		return "", err
	}
	id, live := r.State().ID, &liveRun{done: make(chan struct{})}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.live[id] = live
	r.Progress = func(p run.Progress) {
		s.mu.Lock()
		defer s.mu.Unlock()
		live.doing = text.Line(p.Text, 200)
	}
	s.working.Go(func() {
		_, _ = r.Finish(s.lifetime) // the ledger holds the error, and get_run shows it
		_ = r.Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		if close(live.done); s.live[id] == live {
			delete(s.live, id)
		}
	})
	return id, nil
}

// news is what a run is doing, and a channel that closes when it stops. Both are zero for a run that this server does not hold.
func (s *server) news(id string) (string, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if live := s.live[id]; live != nil {
		return live.doing, live.done
	}
	return "", nil
}

// watch waits until a run stops or the time is up, and tells a client that asked for progress what it is doing.
func (s *server) watch(ctx context.Context, call *sdk.CallToolRequest, id string, w waiting) (report, error) {
	wait := defaultWait
	if w.Seconds != nil {
		wait = time.Duration(min(max(*w.Seconds, 0), longestWait.Seconds()) * float64(time.Second))
	}
	deadline, told, notes := time.Now().Add(wait), "", 0.0
	for {
		doing, done := s.news(id)
		late := !time.Now().Before(deadline)
		// A run of this server's own needs no reading until it stops. Another process's can only be polled.
		if done == nil || late {
			state, err := s.load(ctx, id)
			if err != nil {
				return report{}, err
			}
			if late || state.Status != run.Running {
				return s.report(ctx, state, doing), nil
			}
			id = state.ID
		}
		if token := call.Params.GetProgressToken(); token != nil && doing != told {
			told, notes = doing, notes+1
			_ = call.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: notes, Message: cmp.Or(doing, "working")}) // news may be lost
		}
		select {
		case <-ctx.Done():
			return report{}, ctx.Err()
		case <-done:
		case <-time.After(min(pollEvery, time.Until(deadline))):
		}
	}
}
