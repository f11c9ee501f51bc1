package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// tick is the unit of the times in /proc.
const tick = 10 * time.Millisecond

// serverCPU is the processor time that the cluster has used.
func (b *bench) serverCPU() (total time.Duration) {
	for _, daemon := range b.cluster.Daemons() {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", daemon.PID()))
		_, rest, _ := strings.Cut(string(stat), ") ")
		if fields := strings.Fields(rest); len(fields) > 12 {
			user, _ := strconv.Atoi(fields[11])
			system, _ := strconv.Atoi(fields[12])
			total += time.Duration(user+system) * tick
		}
	}
	return total
}

// watchMemory follows a process's peak resident size until the returned function
// is called. The figure that wait gives would start from this program's own.
func watchMemory(pid int) (peak func() int64) {
	stop, result := make(chan struct{}), make(chan int64)
	go func() {
		var kilobytes int64
		for {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			if _, rest, found := strings.Cut(string(status), "VmHWM:"); found {
				kilobytes, _ = strconv.ParseInt(strings.Fields(rest)[0], 10, 64)
			}
			select {
			case <-stop:
				result <- kilobytes << 10
				return
			case <-time.After(2 * tick):
			}
		}
	}()
	return func() int64 {
		close(stop)
		return <-result
	}
}
