// Package simulation tests the engine against an independent oracle, over seeded
// histories of random jobs, inputs and faults. It has only tests.
//
//	go test ./internal/simulation                          a quick batch
//	go test ./internal/simulation -count=1 -timeout=0 -histories=100000
//	go test ./internal/simulation -faults=none             no faults in the target
//	go test ./internal/simulation -seed=42 -histories=1    one history again
//
// Every twentieth seed gives a wide history, with more keys and more runs.
//
// A failing history is shrunk and printed. The seed fixes the history but not the
// order in which workers reach the target, so a failure may need a few tries.
package simulation
