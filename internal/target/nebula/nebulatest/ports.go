package nebulatest

import (
	"errors"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
)

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

// reservePorts picks ports whose two neighbours, which the daemons also take, are
// free too. They lie below the range that outgoing connections use, so that a
// killed daemon finds its port again.
//
// A daemon binds its ports late, and not at all while it is killed. So until Close
// the cluster listens on a fourth, which keeps other clusters off the block.
func (c *Cluster) reservePorts(n int) ([]int, error) {
	const first, blocks = 10001, 4500
	var ports []int
	for _, block := range rand.Perm(blocks) {
		port := first + 4*block
		claim, err := net.Listen("tcp", loopback(port+2))
		if err != nil {
			continue
		}
		c.claims = append(c.claims, claim)
		if slices.ContainsFunc([]int{port - 1, port, port + 1}, taken) {
			continue
		}
		if ports = append(ports, port); len(ports) == n {
			return ports, nil
		}
	}
	return nil, errors.New("no free ports on loopback")
}

func taken(port int) bool {
	listener, err := net.Listen("tcp", loopback(port))
	return err != nil || listener.Close() != nil
}
