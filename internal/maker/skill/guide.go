package skill

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/belay/belay/internal/host/text"
	"github.com/belay/belay/internal/maker"
)

//go:embed prompt.tmpl
var promptText string

var prompts = sync.OnceValue(func() *template.Template { return template.Must(template.New("").Parse(promptText)) })

func (n *Node) render(name string) string {
	var b strings.Builder
	if err := prompts().ExecuteTemplate(&b, name, n); err != nil {
		panic(err) // the templates are embedded, and use only what every node has
	}
	return b.String()
}

// Shown is what opening a node adds to a prompt: its body, and the signals of its automatic children.
func (n *Node) Shown() string { return n.render("node") + n.render("next") }

// guide is one attempt's walk. It is safe for concurrent use.
type guide struct {
	mu     sync.Mutex
	path   []*Node
	opened func(path []string)
}

// Start begins a walk at the root or, given a mode, at that manual node, which
// stands outside the root. opened, if not nil, is called for each node, the first included.
func (t *Tree) Start(mode string, opened func(path []string)) (maker.Guide, error) {
	first := t.Root
	if mode != "" {
		var err error
		first, err = t.manual(mode)
		if err != nil {
			return nil, err
		}
	}

	g := &guide{opened: opened}
	g.enter(first)
	return g, nil
}

func (g *guide) enter(n *Node) {
	g.path = append(g.path, n)
	if g.opened != nil {
		g.opened(names(g.path))
	}
}

func (g *guide) current() *Node { return g.path[len(g.path)-1] }

func names(nodes []*Node) (list []string) {
	for _, n := range nodes {
		list = append(list, n.Name)
	}
	return list
}

func (g *guide) Path() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return names(g.path)
}

func (g *guide) Prompt() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	var bodies []string
	for _, n := range g.path {
		bodies = append(bodies, n.render("node"))
	}
	return strings.Join(bodies, "\n") + g.current().render("next")
}

func (g *guide) Brief() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	n := g.current()
	return text.Line(cmp.Or(n.fields[keyBrief], n.Description), 400)
}

// Open answers for a manual node as for one that does not exist, so that a worker cannot learn of it.
func (g *guide) Open(name string) (string, error) {
	g.mu.Lock()
	defer g.mu.Unlock()

	here, wanted := g.current(), slug(name)
	children := here.Automatic()
	if i := slices.IndexFunc(children, func(n *Node) bool { return n.Name == wanted }); i >= 0 {
		g.enter(children[i])
		return children[i].Shown(), nil
	}
	if len(children) == 0 {
		return "", fmt.Errorf("%.80q is not a child of the current skill, %s, which has none; go on with the task",
			name, here.Name)
	}

	return "", fmt.Errorf("%.80q is not a child of the current skill, %s; open one of: %s", name, here.Name,
		text.Line(strings.Join(names(children), ", "), 600))
}

// Route descends for as long as a child's rule matches. A rule on the failure wins over
// a rule on the task's words, and both win over the child that is marked belay-otherwise.
// That is never debugging while nothing fails, since a small model would then look for a bug and forget its task.
func (g *guide) Route(task, failure string) error {
	g.mu.Lock()
	defer g.mu.Unlock()

	rules := []func(*Node) bool{
		func(n *Node) bool { return n.failure != nil && n.failure.MatchString(failure) },
		func(n *Node) bool { return n.task != nil && n.task.MatchString(task) },
		func(n *Node) bool { return truthy(n.fields[keyOtherwise]) && (failure != "" || n.Name != "debugging") },
	}

	for depth := 0; depth < len(g.path); {
		depth = len(g.path)
		children := g.current().Automatic()
		for _, matches := range rules {
			if i := slices.IndexFunc(children, matches); i >= 0 {
				g.enter(children[i])
				break
			}
		}
	}

	return nil
}
