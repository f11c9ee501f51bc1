package cli

import (
	"errors"
	"os"
	"runtime"
	"runtime/pprof"
)

// profiles writes the files that `go tool pprof` reads.
type profiles struct {
	cpuPath, heapPath string
	cpu, heap         *os.File
}

func (p *profiles) start() (err error) {
	if p.heapPath != "" {
		if p.heap, err = os.Create(p.heapPath); err != nil {
			return err
		}
	}
	if p.cpuPath == "" {
		return nil
	}
	if p.cpu, err = os.Create(p.cpuPath); err != nil {
		return err
	}
	return pprof.StartCPUProfile(p.cpu)
}

func (p *profiles) stop() (err error) {
	if p.cpu != nil {
		pprof.StopCPUProfile()
		err = p.cpu.Close()
	}
	if p.heap != nil {
		runtime.GC() // The profile is as of the last collection.
		err = errors.Join(err, pprof.WriteHeapProfile(p.heap), p.heap.Close())
	}
	return err
}
