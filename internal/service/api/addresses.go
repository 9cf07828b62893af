package api

import (
	"maps"
	"net/netip"
	"sync"
	"time"
)

const (
	// savedUp is how much of its rate an address may use at once, as an app does when it comes back online.
	savedUp = 20 * time.Second
	// One subscriber may be given a whole /48, and one /48 may hold many phones.
	// So it has the rate of this many addresses, beside that of each /64 in it.
	addressesPerSite = 10
	// mostNetworks bounds the limiter's memory, to about 10 MB.
	mostNetworks = 100_000
)

// addressLimiter holds each address to a rate of events. An address may run into
// debt, since what a request costs is known only once it has been read.
//
// A network is remembered, in memory alone, only until it has paid. None is ever
// evicted for another: while the table is full, new ones pass, and are held only
// to their key's rate.
type addressLimiter struct {
	perSecond int

	mu      sync.Mutex
	paidBy  map[netip.Prefix]time.Time // when each will have paid for what it has sent
	sweptAt time.Time
}

func newAddressLimiter(perSecond int) *addressLimiter {
	return &addressLimiter{perSecond: perSecond, paidBy: map[netip.Prefix]time.Time{}}
}

// meter is a network that is charged, and its rate.
type meter struct {
	network   netip.Prefix
	perSecond int
}

// metersOf returns what an address is charged to. Addresses that are not known share the zero prefix.
func (l *addressLimiter) metersOf(address netip.Addr) []meter {
	address = address.Unmap().WithZone("")
	if !address.Is6() {
		return []meter{{netip.PrefixFrom(address, 32), l.perSecond}}
	}
	return []meter{
		{netip.PrefixFrom(address, 64).Masked(), l.perSecond},
		{netip.PrefixFrom(address, 48).Masked(), l.perSecond * addressesPerSite},
	}
}

// admit charges an address for some events, or else returns how long it must wait.
func (l *addressLimiter) admit(address netip.Addr, events int64, now time.Time) (wait time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sweep(now)
	for _, m := range l.metersOf(address) {
		if paidBy, owes := l.paidBy[m.network]; owes {
			wait = max(wait, paidBy.Sub(now)-savedUp)
		}
	}
	if wait == 0 {
		l.add(address, events, now)
	}
	return wait
}

// adjust charges an address for more events, or gives some back.
func (l *addressLimiter) adjust(address netip.Addr, events int64, now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.add(address, events, now)
}

func (l *addressLimiter) add(address netip.Addr, events int64, now time.Time) {
	for _, m := range l.metersOf(address) {
		paidBy, owes := l.paidBy[m.network]
		if !owes && len(l.paidBy) >= mostNetworks {
			continue
		}
		if paidBy.Before(now) {
			paidBy = now
		}
		l.paidBy[m.network] = paidBy.Add(time.Duration(events) * time.Second / time.Duration(m.perSecond))
	}
}

// sweep forgets the networks that have paid, at most once a second.
func (l *addressLimiter) sweep(now time.Time) {
	if now.Sub(l.sweptAt).Abs() < time.Second {
		return
	}
	l.sweptAt = now
	maps.DeleteFunc(l.paidBy, func(_ netip.Prefix, paidBy time.Time) bool { return !paidBy.After(now) })
}
