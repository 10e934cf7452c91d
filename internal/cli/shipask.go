package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/belay/belay/internal/host/refusal"
	"github.com/belay/belay/internal/run"
	"github.com/belay/belay/internal/ship"
)

// asker puts a goal's gates to the person at the terminal.
type asker struct {
	page  *page
	lines *bufio.Reader
}

// asker returns nil unless a person can both see a gate and answer it.
func (a *app) asker() *asker {
	for _, stream := range []any{a.stdin, a.stdout, a.stderr} {
		if f, ok := stream.(*os.File); a.json || !ok || !term.IsTerminal(int(f.Fd())) {
			return nil
		}
	}
	return &asker{newPage(a.stderr), bufio.NewReader(a.stdin)}
}

// ask returns the goal once its gate is answered, and nil if the person leaves that for later.
func (k *asker) ask(ctx context.Context, st *run.Store, gate *run.Gate) (*ship.Goal, error) {
	for {
		fmt.Fprintf(k.page.out, "%s ", k.page.in(strong, question(gate)))
		typed := make(chan string, 1)
		go func() {
			line, err := k.lines.ReadString('\n')
			if err != nil {
				line = ""
			}
			typed <- strings.TrimSpace(line)
		}()
		var line string
		select {
		case line = <-typed:
		case <-ctx.Done():
			k.page.line("")
		}
		if line == "" {
			return nil, nil
		}
		answer, err := typedAnswer(gate, line)
		if err != nil {
			k.page.line("%s", err)
			continue
		}
		g, err := ship.Answer(ctx, st, gate.ID, answer)
		if !refusal.Is(err) {
			return g, err
		}
		k.page.line("%s", err)
	}
}

// approval is the word that approves a gate. A deployment has its own, so that a stray "y" consents to nothing.
func approval(gate *run.Gate) string {
	if gate.Subject == ship.AboutConsent {
		return "deploy"
	}
	return "yes"
}

func question(gate *run.Gate) string {
	var ways []string
	for _, kind := range gate.Accepts {
		ways = append(ways, map[string]string{"approve": approval(gate), "text": "your own words", "attempts": "a number of attempts",
			"budget": "a new budget in dollars", "stop": "stop"}[kind])
	}
	return "Type " + strings.Join(ways, ", ") + ", or Enter to answer later:"
}

func typedAnswer(gate *run.Gate, line string) (run.Answer, error) {
	word := strings.ToLower(line)
	attempts, notCount := strconv.Atoi(word)
	dollars, notAmount := strconv.ParseFloat(strings.TrimPrefix(word, "$"), 64)
	switch yes := slices.Contains([]string{"y", "yes", "approve"}, word); {
	case word == "stop":
		return run.Answer{Stop: true}, nil
	case yes && gate.Subject == ship.AboutConsent:
		return run.Answer{}, fmt.Errorf("type %q to run exactly these commands", approval(gate))
	case (yes || word == approval(gate)) && slices.Contains(gate.Accepts, "approve"):
		return run.Answer{Approve: true}, nil
	case (word == "n" || word == "no") && gate.Kind == run.NeedApproval:
		return run.Answer{}, fmt.Errorf("say what is wrong with it, or type stop")
	case notCount == nil && slices.Contains(gate.Accepts, "attempts"):
		return run.Answer{Attempts: attempts}, nil
	case notAmount == nil && slices.Contains(gate.Accepts, "budget"):
		return run.Answer{BudgetUSD: dollars}, nil
	}
	return run.Answer{Text: line}, nil
}
