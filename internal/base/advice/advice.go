// Package advice keeps the parts of a refusal apart, so that no reader has to cut its message.
package advice

import "errors"

// An Error is a problem, and what its user can do about it.
type Error struct {
	Problem string `json:"cause"`
	Fix     string `json:"fix"`

	err error
}

// With adds a fix to a problem.
func With(problem error, fix string) error { return Restate(problem, problem.Error(), fix) }

// Restate is [With] for an error whose own words would not help a user.
func Restate(err error, problem, fix string) error { return &Error{problem, fix, err} }

func (e *Error) Error() string { return e.Problem + "; " + e.Fix }
func (e *Error) Unwrap() error { return e.err }

// A Flag is the one that a refusal is about, without its dashes. It goes into a
// message by %w, which writes it as the user does.
type Flag string

func (f Flag) Error() string { return "--" + string(f) }

// A Refusal is an error as it goes to another process.
type Refusal struct {
	Message string `json:"refusal"`
	Flag    Flag   `json:"flag,omitzero"`
}

// RefusalOf takes the first flag that err holds.
func RefusalOf(err error) Refusal {
	flag, _ := errors.AsType[Flag](err)
	return Refusal{Message: err.Error(), Flag: flag}
}
