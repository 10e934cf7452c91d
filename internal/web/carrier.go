package web

import (
	"context"
	"sync"

	"github.com/belay/belay/internal/host/refusal"
)

// A job is a run or a goal that this process has taken, and the way to its end.
type job struct {
	id      string
	summary any
	finish  func(context.Context) error
}

// carrier does the work that the page sets going. That work outlives its
// request and the browser, and ends with the server.
type carrier struct {
	ctx     context.Context
	working sync.WaitGroup

	mu sync.Mutex
	// troubles holds what went wrong after a reply was sent, such as an --apply that could not merge.
	troubles map[string]string
}

// start takes a job, finishes it in the background, and returns its summary as taken.
func (c *carrier) start(take func(context.Context) (job, error)) (any, error) {
	c.mu.Lock()
	if c.ctx.Err() != nil {
		c.mu.Unlock()
		return nil, refusal.Errorf("belay ui is closing; start it again, or use the command line")
	}
	c.working.Add(1)
	c.mu.Unlock()
	j, err := take(c.ctx)
	if err != nil {
		c.working.Done()
		return nil, err
	}
	c.note(j.id, "")
	go func() {
		defer c.working.Done()
		if err := j.finish(c.ctx); err != nil {
			c.note(j.id, err.Error())
		}
	}()
	return j.summary, nil
}

func (c *carrier) note(id, trouble string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.troubles == nil {
		c.troubles = map[string]string{}
	}
	c.troubles[id] = trouble
}

func (c *carrier) trouble(id string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.troubles[id]
}

// wait returns when all jobs have ended. Call it after ctx has.
func (c *carrier) wait() {
	c.mu.Lock()
	c.mu.Unlock() //nolint:staticcheck // a start that saw a live ctx has now counted itself
	c.working.Wait()
}
