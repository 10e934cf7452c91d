package skill

import (
	"flag"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/belay/belay/internal/host/refusal"
	"github.com/belay/belay/internal/maker"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line, parsed later, may still choose another
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// files is a repository. A content that starts with "->" is a link.
func files(contents map[string]string) fstest.MapFS {
	all := fstest.MapFS{}
	for name, content := range contents {
		all[name] = &fstest.MapFile{Data: []byte(content)}
		if target, ok := strings.CutPrefix(content, "->"); ok {
			all[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		}
	}

	return all
}

func folder(t *testing.T, contents map[string]string) string {
	dir := filepath.Join(t.TempDir(), "skills")
	if err := os.CopyFS(dir, files(contents)); err != nil {
		t.Fatal(err)
	}
	return dir
}

func skill(name string, more ...string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: signal-%[1]s\n%s---\nbody-%[1]s\n", name,
		strings.Join(append(more, ""), "\n"))
}

func shape(n *Node) string {
	var children []string
	for _, child := range n.Children {
		children = append(children, shape(child))
	}

	name := n.Name
	if n.Manual {
		name += "!"
	}
	if children == nil {
		return name
	}

	return name + "(" + strings.Join(children, " ") + ")"
}

func shows(t *testing.T, prompt string, want map[string]bool) {
	t.Helper()
	for phrase, present := range want {
		if strings.Contains(prompt, phrase) != present {
			t.Errorf("%q present: want %v in\n%s", phrase, present, prompt)
		}
	}
}

func at(t *testing.T, g maker.Guide, want string) {
	t.Helper()
	if got := strings.Join(g.Path(), " "); got != want {
		t.Errorf("the path is %q, want %q", got, want)
	}
}

const defaults = "clarification! debugging decision! implementation"

func TestTheDefaultTreeKeepsItsManualNodesOutOfReach(t *testing.T) {
	t.Parallel()
	tree := must(Load(nil, ""))
	if got := shape(tree.Root); got != "core("+defaults+")" || len(tree.Notes) > 0 {
		t.Fatal(got, tree.Notes)
	}

	g := must(tree.Start("", nil))
	shows(t, g.Prompt(), map[string]bool{"- debugging: ": true, "- implementation: ": true, "easy to undo": true,
		"decision": false, "clarification": false, "hypothesis": false})
	_, manual := g.Open("decision")

	_, absent := g.Open("nothing")
	if manual == nil || strings.Replace(manual.Error(), "decision", "nothing", 1) != absent.Error() {
		t.Errorf("a manual node answers %v, and an absent one %v", manual, absent)
	}
	at(t, g, "core")
}

func TestAModeStartsAtItsManualNode(t *testing.T) {
	t.Parallel()
	tree := must(Load(files(map[string]string{".claude/skills/audit/SKILL.md": skill("audit",
		"disable-model-invocation: true")}), ""))
	for mode, outcome := range map[string]string{"decision": Answer, "Clarification": Questions, "audit": Answer} {
		if got := must(tree.Mode(mode)); got != outcome {
			t.Errorf("%s gives %s", mode, got)
		}
		g := must(tree.Start(mode, nil))
		at(t, g, strings.ToLower(mode))
		shows(t, g.Prompt(), map[string]bool{"core": false, "debugging": false})
	}

	if _, err := tree.Start("debugging", nil); !refusal.Is(err) ||
		!strings.Contains(err.Error(), "clarification, decision, audit") {
		t.Errorf("an automatic node as a mode: %v", err)
	}
}

func TestAWalkSeesOneLevelAtAnyDepth(t *testing.T) {
	t.Parallel()
	contents, dir := map[string]string{}, ""
	for depth := range 12 {
		contents[dir+"SKILL.md"] = skill(fmt.Sprintf("n%02d", depth))
		contents[dir+"side/SKILL.md"] = skill(fmt.Sprintf("side%02d", depth))
		dir += "next/"
	}

	var reported []string
	g := must(must(Load(nil, folder(t, contents))).Start("", func(path []string) { reported = path }))
	for depth := 1; depth < 11; depth++ {
		for _, wrong := range []string{fmt.Sprintf("n%02d", depth+1), fmt.Sprintf("n%02d", depth-1),
			fmt.Sprintf("side%02d", depth-2), ".."} {
			if _, err := g.Open(wrong); err == nil {
				t.Fatalf("opened %s from %v", wrong, reported)
			}
		}

		want := map[string]bool{fmt.Sprintf("body-n%02d", depth): true, fmt.Sprintf("signal-n%02d", depth+1): true,
			fmt.Sprintf("body-n%02d", depth+1): false, fmt.Sprintf("n%02d", depth+2): false,
			fmt.Sprintf("side%02d", depth-1): false}
		shows(t, must(g.Open(fmt.Sprintf("N%02d", depth))), want)
		want["body-n00"] = true
		shows(t, g.Prompt(), want)
	}

	if len(reported) != 11 || !slices.Equal(reported, g.Path()) {
		t.Errorf("reported %v on the way to %v", reported, g.Path())
	}
}

func TestRouteFollowsTheNodesOwnRules(t *testing.T) {
	t.Parallel()
	own := folder(t, map[string]string{
		"SKILL.md":         skill("top"),
		"db/SKILL.md":      skill("db", "metadata:", "  belay-task: migration|schema"),
		"db/lock/SKILL.md": skill("lock", "metadata:", "  belay-failure: deadlock", "  belay-brief: Order the locks."),
		"a/SKILL.md":       skill("hidden", "disable-model-invocation: true", "belay-otherwise: true"),
	})

	for _, c := range []struct{ dir, task, failure, path, brief string }{
		{"", "The total is off by one", "got 3, want 4", "core debugging", "first goes wrong"},
		{"", "Add a Sum function", "got 0", "core implementation", "missing code"},
		{"", "Make the tests pass", "./a_test.go:5: undefined: Sum", "core implementation", "missing code"},
		{"", "Inline the helper", "", "core", "smallest correct change"},
		{own, "Fix the Schema", "Deadlock found", "top db lock", "Order the locks."},
		{own, "Fix the schema", "timeout", "top db", "signal-db"},
		{own, "Fix the page", "deadlock", "top", "signal-top"},
	} {
		g := must(must(Load(nil, c.dir)).Start("", nil))
		if err := g.Route(c.task, c.failure); err != nil {
			t.Fatal(err)
		}
		at(t, g, c.path)
		shows(t, g.Brief(), map[string]bool{c.brief: true})
	}
}

func TestTheSocketOpensChildrenUntilItIsStopped(t *testing.T) {
	t.Parallel()
	g := must(must(Load(nil, "")).Start("", nil))
	attach, stop, err := Serve(g)
	if err != nil {
		t.Fatal(err)
	}

	silent, noisy := must(net.Dial("unix", attach.Socket)), must(net.Dial("unix", attach.Socket))
	defer silent.Close()
	defer noisy.Close()

	fmt.Fprintf(noisy, "%q", strings.Repeat("x", 2*maxRequest))
	if _, err := Ask(attach.Socket, "decision"); !refusal.Is(err) {
		t.Errorf("a manual node: %v", err)
	}

	shows(t, must(Ask(attach.Socket, "debugging")), map[string]bool{"hypothesis": true})
	stop()

	if _, err := Ask(attach.Socket, "debugging"); err == nil || refusal.Is(err) {
		t.Errorf("after stop: %v", err)
	}
	at(t, g, "core debugging")
}
