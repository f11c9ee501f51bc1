package target

import "errors"

// Class says what the engine should do about a failed call.
type Class uint8

// The classes of failure. An error with no class is Fatal.
const (
	// Fatal ends the run.
	Fatal Class = iota
	// Transient may pass, and the request is over: none of it can land later.
	Transient
	// Unanswered is Transient, but the request may still land.
	Unanswered
	// BadRow means that some row of the batch can never be stored, or that the
	// batch is too large. The batch is split until the row stands alone.
	BadRow
)

// Error is a failure with its Class.
type Error struct {
	Class Class
	Err   error
}

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// Classify returns the class of a target's error.
func Classify(err error) Class {
	if classed, ok := errors.AsType[*Error](err); ok {
		return classed.Class
	}
	return Fatal
}
