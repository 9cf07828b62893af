package kafka

import (
	"encoding/json"
	"testing"
)

func TestWhichTopicsAreTakenForAnother(t *testing.T) {
	const none, one, two = "orders" + noID, "orders/0000000000000000000000000000000a", "orders/b0000000000000000000000000000000"
	for _, c := range []struct {
		was, is string
		ends    [2]int64 // of two partitions that were read to 5
		want    bool
	}{
		{one, one, [2]int64{0, 0}, false},
		{one, two, [2]int64{9, 9}, true},
		{none, one, [2]int64{5, 5}, false},
		{one, none, [2]int64{5, 9}, false},
		{none, one, [2]int64{4, 5}, false},
		{none, one, [2]int64{4, 0}, true},
		{none, "other" + noID, [2]int64{9, 9}, true},
		{"", one, [2]int64{0, 0}, false},
	} {
		at := Position{Topic: c.was, Offsets: map[int32]int64{0: 5, 1: 5, 2: 0}}
		end := Position{Topic: c.is, Offsets: map[int32]int64{0: c.ends[0], 1: c.ends[1], 2: 0}}
		if got := replaced(at, end); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestAPositionThatWasStoredWithoutEpochsClaimsNone(t *testing.T) {
	var at Position
	if err := json.Unmarshal([]byte(`{"topic":"orders/0a","offsets":{"0":7}}`), &at); err != nil {
		t.Fatal(err)
	}
	if got := at.Clone().Offset(0).EpochOffset(); got.Offset != 7 || got.Epoch != -1 {
		t.Errorf("got %+v", got)
	}
}
