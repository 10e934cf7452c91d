// Package engine turns descriptors, which are data, into what one call of an
// agent program or a model API needs at a given effort.
package engine

import (
	"github.com/belay/belay/internal/host/config"
	"github.com/belay/belay/internal/policy"
)

// The kinds of engine.
const (
	KindCLI       = "cli"
	KindOpenAI    = "openai"
	KindAnthropic = "anthropic"
)

// Projection is an engine at one effort. The embedded descriptor has that
// level's overrides applied, so Achieves, Billing, Price, Window and MaxOutput
// are always set. An empty Tier is undeclared.
type Projection struct {
	Name      string
	Requested policy.Effort
	// PriceEstimated says that neither the descriptor nor the catalogue gave the price.
	PriceEstimated bool
	config.Engine
}

// IsProgram reports whether the engine is an agent program and not a model API.
func (p Projection) IsProgram() bool { return p.Kind == KindCLI }
