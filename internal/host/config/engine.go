package config

import "github.com/belay/belay/internal/policy"

// Engine is an [engine.NAME] table: a descriptor for an agent program or a model API.
type Engine struct {
	// Extends names the built-in descriptor to start from. It defaults to the table's own name.
	Extends     string         `toml:"extends,omitempty" json:"extends,omitempty"`
	Kind        string         `toml:"kind,omitempty" json:"kind,omitempty"`
	Billing     policy.Billing `toml:"billing,omitempty" json:"billing,omitempty"`
	Weight      float64        `toml:"weight,omitempty" json:"weight,omitempty"`
	Concurrency int            `toml:"concurrency,omitempty" json:"concurrency,omitempty"`

	Level
	// Effort holds each level's projection, which overrides the engine's own fields.
	Effort map[policy.Effort]Level `toml:"effort,omitempty" json:"effort,omitempty"`

	API
	Program
}

// Level holds the fields that one effort level may override.
type Level struct {
	Model    string        `toml:"model,omitempty" json:"model,omitempty"`
	Tier     policy.Tier   `toml:"tier,omitempty" json:"tier,omitempty"`
	Achieves policy.Effort `toml:"achieves,omitempty" json:"achieves,omitempty"`
	Price    *policy.Price `toml:"price,omitempty" json:"price,omitempty"`
	// Window is the model's context length and MaxOutput its longest reply, in tokens.
	Window    int `toml:"window,omitempty" json:"window,omitempty"`
	MaxOutput int `toml:"max_output,omitempty" json:"max_output,omitempty"`

	Thinks       *bool        `toml:"thinks,omitempty" json:"thinks,omitempty"`
	LoopNative   *bool        `toml:"loop_native,omitempty" json:"loop_native,omitempty"`
	DegradedMode policy.Shape `toml:"degraded_mode,omitempty" json:"degraded_mode,omitempty"`
	// Fallback is the shape for this engine's next attempt after one in which it could not drive a loop.
	Fallback policy.Shape `toml:"fallback,omitempty" json:"fallback,omitempty"`

	// Reasoning is the program's own word for the level, and Turns its turn budget.
	// They fill the {{reasoning}} and {{turns}} placeholders.
	Reasoning string `toml:"reasoning,omitempty" json:"reasoning,omitempty"`
	Turns     int    `toml:"turns,omitempty" json:"turns,omitempty"`

	Args []string          `toml:"args,omitempty" json:"args,omitempty"`
	Env  map[string]string `toml:"env,omitempty" json:"env,omitempty"`
	// Request holds fields that are merged into an API request's body.
	Request map[string]any `toml:"request,omitempty" json:"request,omitempty"`
}
