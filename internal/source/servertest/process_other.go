//go:build !linux

package servertest

import (
	"os"
	"os/exec"
)

func confine(*exec.Cmd, string) error { return nil }

func kill(process *os.Process) { _ = process.Kill() }
