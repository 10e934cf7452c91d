package workspace

import (
	"bufio"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
)

// Cleaned returns two trees with each file that differs between them, and is under a filter such
// as LFS, ident or an encoding, as git would store it. git cleans such a file before it patches it.
func (r *Repo) Cleaned(ctx context.Context, from, to Tree) (cleanFrom, cleanTo Tree, err error) {
	deltas, err := r.store.compare(from, to)
	if err != nil || len(deltas) == 0 {
		return from, to, err
	}

	filtered, err := r.filtered(ctx, deltas)
	if err != nil {
		return "", "", err
	}

	before, after := map[string]node{}, map[string]node{}
	for _, d := range filtered {
		before[d.path], err = r.clean(ctx, d.path, d.old)
		if err != nil {
			return "", "", err
		}
		after[d.path], err = r.clean(ctx, d.path, d.new)
		if err != nil {
			return "", "", err
		}
	}

	cleanFrom, fromErr := r.store.edit(from, present(before))
	cleanTo, toErr := r.store.edit(to, present(after))
	return cleanFrom, cleanTo, errors.Join(fromErr, toErr)
}

func present(files map[string]node) map[string]node {
	maps.DeleteFunc(files, func(_ string, n node) bool { return n.mode == 0 })
	return files
}

// filtered keeps the deltas that the checkout's attributes put under a filter.
func (r *Repo) filtered(ctx context.Context, deltas []delta) ([]delta, error) {
	var paths strings.Builder
	for _, d := range deltas {
		paths.WriteString(d.path + "\x00")
	}

	checkAttr := userGit(ctx, r.Root, "check-attr", "-z", "--stdin", "filter", "ident", "working-tree-encoding")
	out, err := checkAttr.withInput([]byte(paths.String())).output()

	set := map[string]bool{}
	for record := range slices.Chunk(records(out), 3) {
		if state := record[len(record)-1]; state != "unspecified" && state != "unset" {
			set[record[0]] = true
		}
	}

	return slices.DeleteFunc(deltas, func(d delta) bool { return !set[d.path] }), err
}

// clean is a file as the user's git would store it. Their own objects are not written.
func (r *Repo) clean(ctx context.Context, path string, n node) (node, error) {
	if n.mode == 0 || n.mode == Symlink {
		return n, nil
	}

	err := r.withScratch(func(scratch string) error {
		git := func(args ...string) command {
			return userGit(ctx, r.Root, args...).with("GIT_OBJECT_DIRECTORY", scratch)
		}

		id, err := git("hash-object", "-w", "--stdin", "--path="+path).lineFromBlob(r.store, n.id)
		if err == nil {
			n.id, err = r.store.putWritten(func(w *bufio.Writer) error {
				return git("cat-file", "blob", id).writeTo(w)
			})
		}
		return err
	})
	return n, err
}
