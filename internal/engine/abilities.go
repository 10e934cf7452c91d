package engine

// CanPrefill reports whether the server continues a reply that belay starts.
func (p Projection) CanPrefill() bool { return false }

// CanCallTools reports whether the server takes tool definitions. Where it
// does not, a loop describes its tools in the prompt.
func (p Projection) CanCallTools() bool { return true }
