package site

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Fingerprint changes when a command's result on the same tree might: with the
// sandbox, the variables, the programs on the PATH, the dependencies or the services.
func (g *Ground) Fingerprint() string {
	var b strings.Builder
	o := g.options
	fmt.Fprintln(&b, g.box.Backend, g.box.Version, g.box.Guarantees, o.Config, o.Network, o.Services, g.repo.Subdir, g.env.file, without(g.env.inherited, "SHLVL", "COLUMNS", "LINES"))
	for _, dir := range slices.Concat(filepath.SplitList(g.machine.vars["PATH"]), g.machine.sitePackages()) {
		describeChanges(&b, resolve(dir), 0, false)
	}
	for _, dir := range g.machine.expand(known().Toolchains...) {
		describeChanges(&b, resolve(dir), 1, true)
	}
	l, deps, err := g.dependencies(context.Background())
	fmt.Fprintln(&b, l.id, err)
	for _, d := range deps {
		// Installers replace files, which shows in their folders. That depth reaches a package in a virtual environment.
		describeChanges(&b, d.source, 4, !known().Ignored.Installed.match(filepath.Base(d.path)))
	}
	return digest(b.String())
}

// describeChanges writes when the path last changed, and the same of the folders, or all entries, down to a depth.
func describeChanges(b *strings.Builder, path string, depth int, files bool) {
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
		if files || entry.IsDir() {
			describeChanges(b, filepath.Join(path, entry.Name()), depth-1, files)
		}
	}
}
