// Package value turns text into typed values, and values back into text. A
// value is never cut or guessed: what does not fit its type is an error that
// names the cause and the option that cures it.
package value
