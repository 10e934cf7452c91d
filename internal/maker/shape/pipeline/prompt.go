package pipeline

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/belay/belay/internal/host/language"
	"github.com/belay/belay/internal/host/text"
	"github.com/belay/belay/internal/maker/edit"
)

// The prompt runs from what never changes to what changes most, so that a server's cache keeps the longest prefix.
//
//go:embed step.tmpl
var stepPrompt string

var stepTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("step").Parse(stepPrompt))
})

const (
	// bytesPerToken is on the safe side for code.
	bytesPerToken = 3
	// leastRoom holds the instructions and a line or two of everything else.
	leastRoom = 700
)

// roomIn is the bytes of prompt that a window holds beside a reply.
func roomIn(window, maxOutput int) int {
	window = cmp.Or(window, 8192)
	return max((window-min(cmp.Or(maxOutput, window), window/3))*bytesPerToken, leastRoom)
}

// promptData is what the template shows.
type promptData struct {
	Task, Rules, Guide, Earlier  string
	Opinion, Follows, Use        string
	Path, Language, Fence, Code  string
	Test, Failure, Correction    string
	Form                         form
	Name                         string
	New, Partial, Agent, Passing bool
	// Hollow says that the code lacks the function's body, and Isolated that it is only the line of a call.
	Hollow, Isolated bool
}

// prompt writes the prompt for the given sample and those after it. Each part is limited to its share of the room.
func (s *step) prompt(ctx context.Context, sample int) (string, error) {
	source, err := s.source(ctx, s.tree, s.Target.Path)
	if err != nil {
		return "", err
	}

	task, err := s.partOfTask(ctx)
	if err != nil {
		return "", err
	}

	const instructions = 350
	part := func(body string, percent, most int) string {
		const least = 60
		if limit := min((s.room-instructions)*percent/100, most); limit >= least || len(body) <= limit {
			return strings.TrimSpace(text.Clip(text.Plain(body), limit))
		}
		return ""
	}

	codeRoom := (s.room - instructions) * 36 / 100
	s.view = newView(s.Target, source, codeRoom, s.Worker.MaxOutput)
	s.view.task = s.Task
	if s.echoed && !s.Worker.IsProgram() {
		s.view.isolateCall()
	}

	p := promptData{
		Task:       part(task, 20, 6000),
		Follows:    part(s.Target.Follows, 18, 450),
		Rules:      part(s.Rules, 12, 4000),
		Earlier:    part(s.earlier(), 5, 500),
		Path:       s.Target.Path,
		Language:   language.Outlined(s.Target.Path),
		Fence:      s.view.fence(),
		Code:       text.Clip(s.view.code(), codeRoom+1),
		Correction: part(s.correction, 5, 500),
		Form:       s.view.form,
		Isolated:   s.view.beforeArguments != "",
		Name:       cmp.Or(s.view.Symbol.Name, s.Target.Lacks),
		New:        s.Target.New,
		Partial:    s.view.to-s.view.from < len(s.view.lines),
		Agent:      s.Worker.IsProgram(),
		Passing:    s.found.Passed || s.Target.Follows != "",
	}

	if code := s.view.withoutBody(); code != "" && s.echoed && !p.Agent && !p.Passing {
		p.Code, p.Hollow = code, true
	}
	if p.Hollow || p.Isolated {
		s.firstAfterEcho = cmp.Or(s.firstAfterEcho, sample)
	}
	if s.Target.Uses > 0 {
		p.Use = text.Line(s.view.lines[s.Target.Line-1], 200)
	}
	if s.Guide != nil {
		p.Guide = part(s.Guide.Brief(), 4, 400)
	}

	if s.Opinion != "" { // it takes the note's share, and is worth more
		p.Earlier, p.Opinion = "", part(s.Opinion, 5, 600)
	}

	if !p.Passing {
		if !p.Hollow { // the failure comes from the body, which is not shown
			p.Failure = part(s.failure(), 18, 450)
		}

		test, err := s.failingTest(ctx)
		if err != nil {
			return "", err
		}
		if s.room >= 4*leastRoom {
			p.Test = part(test, 8, 900)
		}
	}

	var out strings.Builder
	err = stepTemplate().Execute(&out, p)
	return strings.TrimSpace(out.String()), err
}

// earlier is the latest note from an earlier attempt.
func (s *step) earlier() string {
	if len(s.Earlier) == 0 {
		return ""
	}
	return s.Earlier[len(s.Earlier)-1]
}

// failure is the step's failure in a few lines or, from a compiler or linter, those in the code shown.
func (s *step) failure() string {
	var lines []string
	for _, f := range s.found.Failures {
		_, place, placed := strings.Cut(f.Output+"\n"+f.Message, path.Base(s.Target.Path)+":")
		line := 0
		_, _ = fmt.Sscanf(place, "%d", &line) // without a number, line stays 0
		shown := !placed || line == 0 || s.view.from < line && line <= s.view.to
		if f.File == s.Target.Path && shown && !slices.Contains(lines, f.Message) {
			lines = append(lines, f.Message)
		}
	}

	if len(lines) == 0 && s.Failure < len(s.found.Failures) {
		chosen := s.found.Failures[s.Failure]
		lines = []string{cmp.Or(chosen.Message, chosen.Output)}
	}

	failure := cmp.Or(strings.TrimSpace(strings.Join(lines, "\n")), s.found.Text)
	if at := s.Target.Line; at > 0 && at <= len(s.view.lines) && s.Target.Symbol.Name != "" {
		failure += "\nat: " + strings.TrimSpace(s.view.lines[at-1])
	}

	return failure
}

// failingTest is the line of the test that failed. A step that writes new
// code, or that follows a failed one, is shown the test up to that line.
func (s *step) failingTest(ctx context.Context) (string, error) {
	if s.TestFile == "" {
		return "", nil
	}

	source, err := s.Repo.Read(ctx, s.tree, s.TestFile)
	lines := edit.Lines(text.Decode(source))
	if err != nil || s.Test.End > len(lines) {
		return "", err
	}
	if s.Reached > 0 && len(s.failures) == 0 && s.Attempt <= 1 && !s.Target.New && s.Target.Lacks == "" {
		return strings.TrimSpace(lines[s.Reached-1]), nil
	}

	return edit.Join(lines[s.Test.Start-1 : cmp.Or(s.Reached, s.Test.End)]), nil
}
