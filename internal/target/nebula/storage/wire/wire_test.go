package wire_test

import (
	"bytes"
	"errors"
	"reflect"
	"testing"

	"github.com/vesoft-inc/fbthrift/thrift/lib/go/thrift"
	"github.com/vesoft-inc/nebula-go/v3/nebula"

	"github.com/idemgraph/idemgraph/internal/target/nebula/storage/wire"
)

// sample returns a row of Values, and the bytes that a Buffer makes of it.
func sample() (*nebula.Row, wire.Buffer) {
	row := &nebula.Row{Values: []*nebula.Value{
		{BVal: new(true)}, {FVal: new(-1.5)}, {SVal: []byte("text")}, {DuVal: &nebula.Duration{Seconds: 1, Microseconds: -2, Months: 3}},
	}}
	b := wire.Buffer{}.Field(1, wire.List).List(20, wire.Struct)
	b = b.BoolField(2, true).End().Field(4, wire.Double).Double(-1.5).End().Field(5, wire.Binary).Binary([]byte("text")).End()
	b = b.FarField(17, wire.Struct).Field(1, wire.I64).Int(1).Field(1, wire.I32).Int(-2).Field(1, wire.I32).Int(3).End().End()
	for n := range 16 {
		row.Values = append(row.Values, &nebula.Value{IVal: new(int64(-1) << (4 * n))})
		b = b.Field(3, wire.I64).Int(-1 << (4 * n)).End()
	}
	return row, b.End()
}

func TestBufferWritesWhatThriftReads(t *testing.T) {
	want, message := sample()
	got := new(nebula.Row)
	if err := got.Read(thrift.NewCompactProtocol(&thrift.MemoryBuffer{Buffer: bytes.NewBuffer(message)})); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestReaderNoticesEveryCut(t *testing.T) {
	_, message := sample()
	for size := range len(message) + 1 {
		r := wire.NewReader(message[:size])
		r.Skip(wire.Struct)
		if cut := size < len(message); errors.Is(r.Err(), wire.ErrMalformed) != cut || len(r.Rest()) > 0 {
			t.Errorf("%d of %d bytes: error %v, %d bytes left", size, len(message), r.Err(), len(r.Rest()))
		}
	}
}

func TestReaderBoundsNesting(t *testing.T) {
	const depth = 1000
	r := wire.NewReader(append(bytes.Repeat(wire.Buffer{}.Field(1, wire.Struct), depth), make([]byte, depth+1)...))
	if r.Skip(wire.Struct); r.Err() == nil {
		t.Error("a message nested without bound was read")
	}
}
