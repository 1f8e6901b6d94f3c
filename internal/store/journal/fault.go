package journal

// A Fault is why the journal can't be written, and what its user can do.
type Fault struct {
	Cause string `json:"cause"`
	Fix   string `json:"fix"`

	err error
}

func (f *Fault) Error() string { return f.Cause + "; " + f.Fix }

func (f *Fault) Unwrap() error { return f.err }
