//go:build !linux

package sandbox

import (
	"context"
	"errors"
	"os"
)

func ownProgram() string {
	path, _ := os.Executable() // an empty path fails when it is started
	return path
}

// Only Linux hands orphans to a chosen ancestor. Elsewhere the process group is all that ends.
func adoptOrphans() error { return nil }
func endOrphans()         {}

func openLandlock(context.Context) (*Sandbox, error) { return nil, errors.New("it needs Linux") }

func startConfined(_ *confinement, start func() (int, error)) (int, error) { return start() }
