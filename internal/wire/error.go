package wire

import (
	"errors"
	"fmt"
)

// An Error is a failure whose kind the caller can act on.
type Error struct {
	Kind    ErrorKind `json:"kind"`
	Message string    `json:"message"`
}

// An ErrorKind sorts errors.
type ErrorKind string

// The kinds of error. Usage is the caller's mistake.
const (
	Usage    ErrorKind = "usage"
	NotFound ErrorKind = "not_found"
	Failure  ErrorKind = "failure"
)

func (e *Error) Error() string { return e.Message }

// Usagef returns an error of the kind Usage.
func Usagef(format string, args ...any) error {
	return &Error{Usage, fmt.Errorf(format, args...).Error()}
}

// NotFoundf returns an error of the kind NotFound.
func NotFoundf(format string, args ...any) error {
	return &Error{NotFound, fmt.Errorf(format, args...).Error()}
}

// KindOf returns an error's kind.
func KindOf(err error) ErrorKind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return Failure
}
