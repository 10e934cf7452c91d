package config

// Program holds the fields of a descriptor for an agent program.
type Program struct {
	// Command gets the prompt on stdin and runs in the workspace.
	Command []string `toml:"command,omitempty" json:"command,omitempty"`
	// Options follow Command. A group is left out when a placeholder in it has no value.
	Options [][]string `toml:"options,omitempty" json:"options,omitempty"`
	// Files are written, by name, to the run's {{scratch}} folder.
	Files map[string]string `toml:"files,omitempty" json:"files,omitempty"`
	// Output names the format of stdout. The default, text, is read for nothing but the reply.
	Output string `toml:"output,omitempty" json:"output,omitempty"`
	// Silence is how long the program may report no progress before it counts as unreachable.
	Silence Duration `toml:"silence,omitempty" json:"silence,omitzero"`
	// Faults gives the kind of fault that an exit code stands for.
	Faults map[string]string `toml:"faults,omitempty" json:"faults,omitempty"`

	// KeyEnv names the variables that hold API keys, and MeteredEnv those that
	// choose a paid provider. A subscription engine gets neither.
	KeyEnv     []string `toml:"key_env,omitempty" json:"key_env,omitempty"`
	MeteredEnv []string `toml:"metered_env,omitempty" json:"metered_env,omitempty"`
	// TokenEnv names the variables that hold a subscription's token.
	TokenEnv []string `toml:"token_env,omitempty" json:"token_env,omitempty"`
	// SubscriptionEnv is set only when the engine is billed to a subscription.
	SubscriptionEnv map[string]string `toml:"subscription_env,omitempty" json:"subscription_env,omitempty"`
	// PassEnv names the other variables that the program inherits.
	PassEnv []string `toml:"pass_env,omitempty" json:"pass_env,omitempty"`

	Login Login `toml:"login,omitempty" json:"login,omitzero"`
	Help  Help  `toml:"help,omitempty" json:"help,omitzero"`
}

// Login says where a program keeps its login. Paths start with "~/" or "/".
type Login struct {
	// Paths are writable in the sandbox, since a program refreshes its token in place.
	Paths []string `toml:"paths,omitempty" json:"paths,omitempty"`
	// MovedBy names the variable that replaces the first of Paths.
	MovedBy string `toml:"moved_by,omitempty" json:"moved_by,omitempty"`
	// LinkIn is a folder, in {{scratch}}, that gets a link to each of Paths.
	LinkIn string `toml:"link_in,omitempty" json:"link_in,omitempty"`
	// Settings are what the program would obey on a later start. A worker may read them only.
	Settings []string `toml:"settings,omitempty" json:"settings,omitempty"`
	// Subscription and Key recognise a stored login of each kind, as "FILE" or "FILE#json.field".
	Subscription []string `toml:"subscription,omitempty" json:"subscription,omitempty"`
	Key          []string `toml:"key,omitempty" json:"key,omitempty"`
	// Status holds the arguments with which the program exits 0 only when it is logged in.
	Status []string `toml:"status,omitempty" json:"status,omitempty"`
	// Hint tells a person how to log in.
	Hint string `toml:"hint,omitempty" json:"hint,omitempty"`
}

// Help says how to hold a descriptor against the installed program.
type Help struct {
	// Args make the program print its flags. Without them, belay never starts the program to ask.
	Args []string `toml:"args,omitempty" json:"args,omitempty"`
	// Unlisted are flags that work although the help omits them.
	Unlisted []string `toml:"unlisted,omitempty" json:"unlisted,omitempty"`
	// MinVersion is the oldest version that belay can read.
	MinVersion string `toml:"min_version,omitempty" json:"min_version,omitempty"`
	// FromDocs says that the descriptor was never run against the program.
	FromDocs bool `toml:"from_docs,omitempty" json:"from_docs,omitempty"`
}
