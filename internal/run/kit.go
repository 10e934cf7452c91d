package run

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/belay/belay/internal/checker"
	"github.com/belay/belay/internal/engine"
	"github.com/belay/belay/internal/engine/server"
	"github.com/belay/belay/internal/host/config"
	"github.com/belay/belay/internal/host/refusal"
	"github.com/belay/belay/internal/host/site"
	"github.com/belay/belay/internal/host/text"
	"github.com/belay/belay/internal/host/workspace"
	"github.com/belay/belay/internal/maker/skill"
	"github.com/belay/belay/internal/policy"
)

// kit is what a process opens in order to work on a run. None of it is state: another process opens its own.
type kit struct {
	config  config.Config
	engines engine.Set
	checker.Env
	checker *checker.Checker
	servers *server.Pool
	// asked holds the engines that this process has called. See available.
	asked map[string]bool
}

// equip opens what the run's present step needs and is not open yet.
func (r *Run) equip(ctx context.Context) (err error) {
	k, s := &r.kit, r.state
	if k.Ground == nil {
		if k.config, k.engines, err = r.store.engines(s.Spec); err != nil {
			return err
		}
		if k.Repo == nil {
			if k.Repo, err = r.store.Repo(ctx, s); err != nil {
				return err
			}
		}
		if k.Env, err = r.store.env(ctx, s, k.Repo, k.config, k.engines); err != nil {
			return err
		}
		k.Progress, k.asked = r.say, map[string]bool{}
		k.servers = &server.Pool{Home: r.store.Home, Progress: r.say}
	}
	if k.checker == nil && s.Contract != nil {
		k.Repo.SetBase(s.Contract.Base)
		k.checker, err = checker.New(ctx, k.Env, s.Contract)
	}
	return err
}

func (k *kit) close() {
	if k.Ground != nil {
		k.servers.Close()
		_ = k.Ground.Close() // what is left is scratch, which gc removes
	}
	*k = kit{}
}

func (st *Store) engines(spec Spec) (config.Config, engine.Set, error) {
	cfg, err := config.Load(cmp.Or(st.ConfigFile, spec.ConfigFile))
	if err != nil {
		return cfg, nil, err
	}
	set, err := engine.Load(cfg.Engines, engine.System())
	return cfg, set, err
}

// Env opens a run's repository and sandbox, as its checker has them. The caller closes the Ground.
func (st *Store) Env(ctx context.Context, s *State) (checker.Env, error) {
	if err := st.Whole(s); err != nil && s.Contract != nil {
		return checker.Env{}, err
	}
	cfg, set, err := st.engines(s.Spec)
	if err != nil {
		return checker.Env{}, err
	}
	repo, err := st.Repo(ctx, s)
	if err != nil {
		return checker.Env{}, err
	}
	return st.env(ctx, s, repo, cfg, set)
}

func (st *Store) env(ctx context.Context, s *State, repo *workspace.Repo, cfg config.Config, set engine.Set) (checker.Env, error) {
	options := site.Options{Repo: repo, Home: st.Home, Config: s.Spec.Sandbox, Network: s.Spec.Network,
		EnvFile: s.Spec.EnvFile, Services: s.Spec.Services, Secrets: set.Secrets(os.Getenv),
		Hidden: slices.DeleteFunc(append(set.Logins(), cfg.Path, s.Spec.Terms.HoldoutDir), func(p string) bool { return p == "" })}
	if s.Contract != nil {
		options.Layer = s.Contract.Layer
	}
	ground, err := site.Open(ctx, options)
	return checker.Env{Repo: repo, Ground: ground, Blobs: st.Blobs, Home: st.Home}, err
}

// Repo opens the repository that a run was started in.
func (st *Store) Repo(ctx context.Context, s *State) (*workspace.Repo, error) {
	return workspace.Open(ctx, s.Spec.Dir, st.Home)
}

// project is one of the run's engines at an effort.
func (k *kit) project(name string, effort policy.Effort) (engine.Projection, error) {
	d, ok := k.engines.Get(name)
	if !ok {
		return engine.Projection{}, refusal.Errorf("the run needs engine %q, which is no longer configured; put it back, or name its file with --config", name)
	}
	return d.At(effort), nil
}

// LoadSkills loads the tree that a run on base would have, or nil under NoSkills.
func LoadSkills(ctx context.Context, repo *workspace.Repo, base workspace.Tree, dir string) (*skill.Tree, error) {
	if dir == NoSkills {
		return nil, nil
	}
	files := repo.FS(ctx, base)
	tree, err := skill.Load(files, dir)
	if err == nil && dir == "" {
		tree.NoteIgnored(os.DirFS(repo.Root), files)
	}
	return tree, err
}

// maxRules bounds the repository's instructions. A shape cuts them further to fit its model.
const maxRules = 32 << 10

// rules is the AGENTS.md, or else CLAUDE.md, of each folder from the root down to where commands run.
func rules(ctx context.Context, repo *workspace.Repo, base workspace.Tree) (string, error) {
	files, found := repo.FS(ctx, base), []string{}
	for dir := path.Clean(repo.Subdir); ; dir = path.Dir(dir) {
		for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
			data, err := fs.ReadFile(files, path.Join(dir, name))
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return "", err
			}
			found = slices.Insert(found, 0, strings.TrimSpace(text.Decode(data)))
			break
		}
		if dir == "." {
			return text.Clip(strings.Join(found, "\n\n"), maxRules), nil
		}
	}
}
