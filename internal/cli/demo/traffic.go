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
	{"Germany", 40_000, 420}, {"France", 30_000, 300}, {"Japan", 20_000, 190}, {"Spain", 10_000, 90}, {"Iceland", 3, 20},
}

var pages = []string{"/", "/", "/", "/search", "/search", "/product", "/product", "/basket", "/checkout"}

// appendTraffic appends the events of a short stretch of time, as JSON Lines.
func appendTraffic(lines []byte, now time.Time, stretch time.Duration) []byte {
	for i, m := range markets {
		tide := 1 + 0.35*math.Sin(float64(now.Unix())/float64(9+4*i)+float64(i))
		for range int(m.perSecond*tide*stretch.Seconds() + rand.Float64()) {
			customer := i*1_000_000 + rand.IntN(m.customers)
			lines = fmt.Appendf(lines, `{"customer":%d,"email":"customer%[1]d@example.com","ts":%q,"country":%q,"page":%q,"amount":%.2f}`+"\n",
				customer, now.UTC().Format(time.RFC3339Nano), m.country, pages[rand.IntN(len(pages))], 5+25*rand.ExpFloat64())
		}
	}
	return lines
}
