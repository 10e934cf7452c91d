package site

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Fingerprint changes when a command's result on the same tree might: with the
// sandbox, the variables, the programs on the PATH, the dependencies or the services.
func (g *Ground) Fingerprint() string {
	var b strings.Builder
	o := g.options
	fmt.Fprintln(&b, g.box.Backend, g.box.Version, g.box.Guarantees, o.Config, o.Network, o.Services, g.repo.Subdir, g.env.file, without(g.env.inherited, "SHLVL", "COLUMNS", "LINES"))
	for _, dir := range append(filepath.SplitList(g.machine.vars["PATH"]), g.machine.expand(known().Toolchains...)...) {
		describeChanges(&b, resolve(dir), 1)
	}
	l, deps, err := g.dependencies(context.Background())
	fmt.Fprintln(&b, l.id, err)
	for _, d := range deps {
		describeChanges(&b, d.source, 4) // deep enough for a package in .venv/lib/python3/site-packages
	}
	return digest(b.String())
}

// describeChanges writes when the path, and the folders down to a depth below it, last changed.
func describeChanges(b *strings.Builder, path string, depth int) {
	info, err := os.Lstat(path)
	if err != nil {
		return
	}
	fmt.Fprintln(b, path, info.Size(), info.ModTime().UnixNano())
	if depth == 0 || !info.IsDir() {
		return
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink == 0 {
			describeChanges(b, filepath.Join(path, entry.Name()), depth-1)
		}
	}
}
