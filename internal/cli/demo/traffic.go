package demo

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"
)

// markets is where the made-up customers live. Iceland has too few to show.
var markets = []struct {
	country   string
	customers int
	perSecond float64
}{
	{"Germany", crowd, 110}, {"France", crowd, 80}, {"Japan", crowd, 55}, {"Spain", crowd, 35}, {"Iceland", 3, 20},
}

// crowd is so large that hardly anyone comes twice in a period, and finds their allowance used up.
const crowd = 100_000_000

var pages = []string{"/", "/", "/", "/search", "/search", "/product", "/product", "/basket", "/checkout"}

// appendTraffic appends the events of a short stretch of time, as JSON Lines.
func appendTraffic(lines []byte, now time.Time, stretch time.Duration) []byte {
	for i, m := range markets {
		// Each country's rate swings at a pace of its own, so that the charts move.
		swing := 1 + 0.35*math.Sin(float64(now.Unix())/float64(9+4*i)+float64(i))
		expected := m.perSecond * swing * stretch.Seconds()
		events := int(expected + rand.Float64()) // rounded at random, to keep the rate
		for range events {
			customer := i*crowd + rand.IntN(m.customers)
			page := pages[rand.IntN(len(pages))]
			amount := 5 + 25*rand.ExpFloat64()
			lines = fmt.Appendf(lines, `{"customer":%d,"email":"customer%[1]d@example.com","ts":%q,"country":%q,"page":%q,"amount":%.2f}`+"\n",
				customer, now.UTC().Format(time.RFC3339Nano), m.country, page, amount)
		}
	}
	return lines
}
