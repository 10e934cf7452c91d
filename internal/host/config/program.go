package config

// Program holds the fields of a descriptor for an agent program.
type Program struct {
	// Command gets the prompt on stdin and runs in the workspace.
	Command []string `toml:"command,omitempty" json:"command,omitempty"`
}
