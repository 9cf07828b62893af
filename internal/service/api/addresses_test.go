package api

import (
	"net/netip"
	"testing"
	"time"
)

func TestAFullTableOfAddressesEvictsAndRefusesNobody(t *testing.T) {
	l := newAddressLimiter(1)
	now := time.Unix(0, 0)
	busy := netip.MustParseAddr("192.0.2.1")
	l.admit(busy, 100, now)
	address := netip.MustParseAddr("10.0.0.0")
	for range mostNetworks + 10 {
		address = address.Next()
		if l.admit(address, 1, now) != 0 {
			t.Fatalf("%v had to wait", address)
		}
	}
	if len(l.paidBy) != mostNetworks {
		t.Errorf("it holds %d networks", len(l.paidBy))
	}
	if l.admit(busy, 1, now.Add(time.Second)) == 0 || len(l.paidBy) != 1 {
		t.Errorf("a second later it holds %d networks, and should hold only the one in debt", len(l.paidBy))
	}
}
