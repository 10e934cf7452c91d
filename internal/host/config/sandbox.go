package config

// Sandbox is the [sandbox] table. Only the user's own configuration may hold it.
type Sandbox struct {
	// Backend is auto, bubblewrap, landlock, seatbelt, wrapper or none.
	Backend string `toml:"backend,omitempty" json:"backend,omitempty"`
	// Wrapper is the command, such as docker run, that the wrapper back end puts before each command.
	Wrapper []string `toml:"wrapper,omitempty" json:"wrapper,omitempty"`
	// Ports are the host's loopback ports that tests may reach.
	Ports []int `toml:"ports,omitempty" json:"ports,omitempty"`
}

// Service is a [service.NAME] table: a server that the tests need.
type Service struct {
	Start string `toml:"start" json:"start"`
	// Ready is a shell command that exits 0 once the service answers.
	Ready   string   `toml:"ready" json:"ready"`
	Timeout Duration `toml:"timeout,omitempty" json:"timeout,omitzero"`
}
