// Package workspace owns git: snapshots of the user's checkout, the private
// object store, pooled slots, diffs, and applying a patch back.
package workspace

// Tree is the id of a git tree in the private store. It always covers the whole repository.
type Tree string

// Repo is a user's repository together with belay's private store for it.
type Repo struct{}
