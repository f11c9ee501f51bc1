package storage

import (
	"crypto/tls"
	"errors"
	"fmt"

	common "github.com/vesoft-inc/nebula-go/v3/nebula"

	"github.com/idemgraph/idemgraph/internal/model"
	"github.com/idemgraph/idemgraph/internal/target"
	"github.com/idemgraph/idemgraph/internal/target/nebula/storage/wire"
)

// memoryExceeded is missing from the generated codes.
const memoryExceeded common.ErrorCode = -3600

// outdated reports whether a code may mean that the server and the driver
// disagree about the schema, or about where a partition lives.
func outdated(code common.ErrorCode) bool {
	switch code {
	case common.ErrorCode_E_SPACE_NOT_FOUND, common.ErrorCode_E_INVALID_SPACEVIDLEN, common.ErrorCode_E_PART_NOT_FOUND,
		common.ErrorCode_E_TAG_NOT_FOUND, common.ErrorCode_E_TAG_PROP_NOT_FOUND,
		common.ErrorCode_E_EDGE_NOT_FOUND, common.ErrorCode_E_EDGE_PROP_NOT_FOUND:
		return true
	default:
		return false
	}
}

// classOf says what a code from metad or storaged calls for. A log entry that
// raft has yet to settle cannot be applied after a later one, so no answered
// write counts as Unanswered.
func classOf(code common.ErrorCode) target.Class {
	switch code {
	case common.ErrorCode_E_DATA_TYPE_MISMATCH, common.ErrorCode_E_INVALID_FIELD_VALUE, common.ErrorCode_E_NOT_NULLABLE,
		common.ErrorCode_E_OUT_OF_RANGE, common.ErrorCode_E_INVALID_VID:
		return target.BadRow
	case common.ErrorCode_E_LEADER_CHANGED, common.ErrorCode_E_CONSENSUS_ERROR, common.ErrorCode_E_DATA_CONFLICT_ERROR,
		common.ErrorCode_E_WRITE_STALLED, common.ErrorCode_E_CHECKPOINT_BLOCKED, memoryExceeded,
		common.ErrorCode_E_RPC_FAILURE:
		return target.Transient
	default:
	}
	if raft := code <= common.ErrorCode_E_RAFT_UNKNOWN_PART && code >= common.ErrorCode_E_LEADER_LEASE_FAILED; raft || outdated(code) {
		return target.Transient
	}
	return target.Fatal
}

// unreachable describes a call that got no reply.
func unreachable(class target.Class, daemon, addr string, err error) error {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return model.Refusef("%s %s: %w; its certificate must suit the target's TLS options, as graphd's does", daemon, addr, err)
	}
	if errors.Is(err, wire.ErrUnsent) {
		return &target.Error{Class: target.Transient, Err: fmt.Errorf("%s %s (only --via graphd needs no route to it): %w", daemon, addr, err)}
	}
	return &target.Error{Class: class, Err: fmt.Errorf("%s %s: %w", daemon, addr, err)}
}

// worse returns the error that the engine must hear of, if it can hear of only one.
func worse(a, b error) error {
	weight := [...]int{target.Transient: 1, target.BadRow: 2, target.Unanswered: 3, target.Fatal: 4}
	if a == nil || b != nil && weight[target.Classify(b)] > weight[target.Classify(a)] {
		return b
	}
	return a
}
