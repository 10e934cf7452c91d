package engine

import (
	"strings"

	"github.com/belay/belay/internal/host/config"
)

// Wire is the format in which the engine's API is spoken.
func (p Projection) Wire() config.Protocol {
	switch {
	case p.Kind == KindAnthropic:
		return config.Messages
	case p.Protocol == "":
		return config.Chat
	case p.Protocol == config.Ollama && strings.HasSuffix(strings.TrimRight(p.BaseURL, "/"), "/v1"):
		return config.Chat // that address is Ollama's compatible endpoint
	}
	return p.Protocol
}

// Reasons reports whether the model thinks before it answers.
func (p Projection) Reasons() bool { return p.Thinks != nil && *p.Thinks }

// CanPrefill reports whether the server continues a reply that belay starts.
// A model that reasons must open its own reply.
func (p Projection) CanPrefill() bool {
	switch {
	case p.IsProgram(), p.Reasons(), p.Wire() == config.Responses:
		return false
	case p.Prefill != nil:
		return *p.Prefill
	}
	return p.Wire() == config.Ollama
}

// CanCallTools reports whether the server takes tool definitions. Where it
// does not, a loop describes its tools in the prompt.
func (p Projection) CanCallTools() bool { return p.API.Tools == nil || *p.API.Tools }
