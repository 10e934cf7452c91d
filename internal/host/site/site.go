// Package site joins a workspace slot to a sandbox: a place where a command
// runs on a tree, with the user's dependencies and caches and nothing else.
package site

// Ground is one repository and one sandbox, from which a run takes its sites.
type Ground struct{}

// Attachment lets a command in a site call back into belay.
type Attachment struct {
	// Socket is a Unix socket on the host. The command finds it at $BELAY_SOCKET, and belay on its PATH.
	Socket string
}
