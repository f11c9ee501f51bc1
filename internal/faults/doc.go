// Package faults holds only tests. They run the real command against real
// servers, and kill, cut or damage one of the two.
//
// The default sizes suit CI. For the full ones:
//
//	go test ./internal/faults -timeout 1h -sqlite-kills 1000 -nebula-kills 67 -damages 500
package faults
