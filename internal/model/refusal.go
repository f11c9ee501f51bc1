package model

import (
	"errors"
	"fmt"
)

// ErrRefused matches every error that running again will not cure: the job, a
// source, a guard or the command line has to change first.
var ErrRefused = errors.New("refused")

type refusal struct{ error }

func (r refusal) Unwrap() []error { return []error{r.error, ErrRefused} }

// Refusef formats an error that matches ErrRefused. Its text names the place,
// the cause and the cure.
func Refusef(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }
