package kafka

import (
	"encoding/json"
	"fmt"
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

func TestAPositionOfFormatOneIsKeptBesideOthers(t *testing.T) {
	w := positionWriter{}
	all := must(parsePositions([]byte(`{"topic":"orders/0a","offsets":{"0":7,"1":0},"epochs":{"0":3}}`)))
	all["refunds"] = Position{Topic: "refunds/0b", Offsets: map[int32]int64{0: 2}}
	for topic, position := range all {
		if err := w.set(topic, position); err != nil {
			t.Fatal(err)
		}
	}
	const want = "map[orders:{orders/0a map[0:7 1:0] map[0:3]} refunds:{refunds/0b map[0:2] map[]}]"
	if got := fmt.Sprint(must(parsePositions(w.text()))); got != want {
		t.Errorf("got %s", got)
	}
}

func TestOnlyWhatWasUnreadIsLostWithATopic(t *testing.T) {
	at := func(offsets ...int64) Position {
		return Position{Offsets: map[int32]int64{0: offsets[0], 1: offsets[1]}}
	}
	read := Positions{"kept": at(0, 0), "gone": at(5, 2)}
	losses := Removals(read, Positions{"kept": at(9, 9), "gone": at(5, 6)}, Positions{"kept": at(9, 9)})
	if len(losses) != 1 || losses[0] != (Loss{Removed, "gone", 1, 2, 6, -1}) {
		t.Errorf("got %+v", losses)
	}
}
