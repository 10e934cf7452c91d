package site_test

import (
	"path/filepath"
	"testing"

	"github.com/belay/belay/internal/host/config"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/test/rig"
)

func TestAWorkersEditReachesTheSnapshotAndNotTheCheckout(t *testing.T) {
	test := func(t *testing.T, w *world) {
		w.Dir = filepath.Join(w.Repo, "sub")
		worker := w.site(workspace.Worker)
		worker.prints("echo new > a.txt; pwd -P; git status --short", worker.Root()+"/sub\n M a.txt")
		tree, err := worker.Snapshot(t.Context())
		must(t, err)
		if want := w.edited("sub/a.txt", "new\n"); tree != want || read(t, w.Repo, "sub/a.txt") != "old\n" {
			t.Errorf("the snapshot is %s, want %s and the checkout unchanged", tree, want)
		}
	}
	files := rig.Files{"sub/a.txt": "old\n"}
	each(t, files, test)
	t.Run("none", func(t *testing.T) { test(t, newWorld(t, config.Sandbox{Backend: "none"}, files)) })
	t.Run("wrapper", func(t *testing.T) { test(t, newWorld(t, config.Sandbox{Wrapper: []string{"env", "-i"}}, files)) })
}
