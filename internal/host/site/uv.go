package site

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/belay/belay/internal/host/workspace"
)

// "uv run" rebuilds a project when the ctime of its pyproject.toml or the birth time of its src folder has changed.
// No copy of a checkout keeps those, so in a site it would rebuild on every run, and fetch the build backend to do so.

// uvSynced reports whether uv has an environment here, and the tree has no change that calls for another sync.
func (s *Site) uvSynced(ctx context.Context, tree workspace.Tree) (bool, error) {
	g := s.group

	environments := g.machine.expand("$UV_PROJECT_ENVIRONMENT")
	for _, d := range s.deps {
		environments = append(environments, d.source)
	}

	if s.forSetup || !slices.ContainsFunc(environments, madeByUV) {
		return false, nil
	}

	manifests := patterns{"pyproject.toml", "setup.py", "setup.cfg", "uv.lock", "uv.toml"}
	changes, err := g.repo.Changes(ctx, s.slot.Base(), tree)

	return !slices.ContainsFunc(changes, func(change workspace.Change) bool {
		return manifests.match(path.Base(change.Path)) || g.isBuildInput(ctx, tree, change.Path)
	}), err
}

func madeByUV(dir string) bool {
	settings, _ := os.ReadFile(filepath.Join(dir, "pyvenv.cfg")) // most folders have none

	return strings.Contains(string(settings), "\nuv = ")
}

// isBuildInput reports whether a pyproject.toml above a file lists it in uv's cache-keys,
// as that of a compiled extension lists its sources.
func (g *Group) isBuildInput(ctx context.Context, tree workspace.Tree, file string) bool {
	for dir := file; dir != "."; {
		dir = path.Dir(dir)

		var project struct {
			Tool struct {
				UV struct {
					CacheKeys []any `toml:"cache-keys"`
				}
			}
		}
		content, err := g.repo.Read(ctx, tree, path.Join(dir, "pyproject.toml"))
		if err != nil || toml.Unmarshal(content, &project) != nil {
			continue
		}

		for _, key := range project.Tool.UV.CacheKeys {
			table, isTable := key.(map[string]any)
			if isTable {
				key = table["file"]
			}

			glob, isGlob := key.(string)
			if isGlob && (patterns{path.Join(dir, glob)}).match(file) {
				return true
			}
		}
	}

	return false
}
