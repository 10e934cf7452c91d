package policy

import (
	_ "embed" // the default policy is data
	"sync"

	"github.com/pelletier/go-toml/v2"
)

//go:embed defaults.toml
var defaultsTOML []byte

type defaultPolicy struct {
	Ladder []Effort
	Dial   Dial
	Shape  map[Shape]Limits
}

var defaults = sync.OnceValue(func() (d defaultPolicy) {
	if err := toml.Unmarshal(defaultsTOML, &d); err != nil {
		panic(err)
	}
	return d
})
