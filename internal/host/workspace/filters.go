package workspace

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"
)

// PatchFile is the patch that plain "git apply" takes in the user's checkout.
// It is Diff, except for files under a filter such as LFS, ident or an
// encoding: git cleans those before it patches them, so they are cleaned here too.
func (r *Repo) PatchFile(ctx context.Context, from, to Tree) ([]byte, error) {
	deltas, err := r.store.compare(from, to)
	if err != nil || len(deltas) == 0 {
		return nil, err
	}
	filtered, err := r.filtered(ctx, deltas)
	if err != nil {
		return nil, err
	}
	before, after := map[string]node{}, map[string]node{}
	for _, d := range filtered {
		if before[d.path], err = r.clean(ctx, d.path, d.old); err != nil {
			return nil, err
		}
		if after[d.path], err = r.clean(ctx, d.path, d.new); err != nil {
			return nil, err
		}
	}
	if from, err = r.store.edit(from, present(before)); err != nil {
		return nil, err
	}
	if to, err = r.store.edit(to, present(after)); err != nil {
		return nil, err
	}
	return r.Diff(ctx, from, to)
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
	out, err := userGit(ctx, r.Root, "check-attr", "-z", "--stdin", "filter", "ident", "working-tree-encoding").withInput([]byte(paths.String())).output()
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
	data, err := r.store.read(n.id)
	if err != nil {
		return n, err
	}
	scratch, err := os.MkdirTemp(r.dir, "scratch-")
	if err != nil {
		return n, err
	}
	defer os.RemoveAll(scratch)
	id, err := userGit(ctx, r.Root, "hash-object", "-w", "--stdin", "--path="+path).with("GIT_OBJECT_DIRECTORY", scratch).withInput(data).line()
	if err == nil {
		data, err = userGit(ctx, r.Root, "cat-file", "blob", id).with("GIT_OBJECT_DIRECTORY", scratch).output()
	}
	if err == nil {
		n.id, err = r.store.putBytes("blob", data)
	}
	return n, err
}
