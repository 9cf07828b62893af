package dashboard_test

import (
	"testing"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

// dashedPixels counts the chart's solid pixels in the colour of text, which only a total has.
const dashedPixels = `((canvas) => {
	const pixels = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
	return pixels.filter((alpha, i) => i % 4 == 3 && alpha == 255 && pixels[i-3] == 0x17 && pixels[i-2] == 0x21).length;
})(document.querySelector("canvas"))`

const tableLines = `[...document.querySelectorAll(".groups tbody tr")].map((tr) => [...tr.cells].map((td) => td.innerText.split(/ [±(]/)[0].trim()).join(" ")).join("; ")`

func TestTotalsRatiosFunnelsAndSlidingWindowsAreShownForWhatTheyAre(t *testing.T) {
	t.Parallel()
	const checkout = `name: checkout, window: 1h, group_by: [page], totals: true, epsilon: 30, max_cells: 3, renoise: 0, measures: [
		{name: people, kind: people}, {name: buyers, kind: people, where: amount > 50, hidden: true}, {name: rate, kind: ratio, of: buyers, to: people},
		{name: per_buyer, kind: ratio, of: people, to: buyers}, {name: back, kind: retention, after: [1d]},
		{name: path, kind: funnel, steps: [{name: view, where: amount > 0}, {name: buy, where: amount > 50}]}], per: window`
	const recent = "name: recent, window: 3h, every: 1h, share: 0.2, renoise: 0, measures: [{name: people, kind: people}]"
	s := Serve(t, Shop("k: 5, max_future: 4h, budget: {period: 1d, epsilon: 10000, delta: 0.01}", With(checkout, "\t", " "), recent))
	for _, hour := range []string{"9h", "10h", "11h"} {
		at := At(hour)
		s.Send(Crowd(hour+"a", 1000, at, "/a"), Crowd(hour+"b", 400, at, "/b"), Crowd(hour+"c", 3, at, "/rare"),
			With(Crowd(hour+"a", 12, at, "/a"), `"amount":10`, `"amount":99`))
	}
	s.Clock.Set("12h1m")
	s.AwaitRows("checkout", 11)
	s.AwaitRows("recent", 4)

	b := open(t, s.Client, "/#/metrics/checkout?token="+AdminToken)
	b.sees("All groups", "– is no value, and not 0")
	Equal(t, "the table", b.eval(tableLines), "/a 1,000 0.012 83.3 – 1,000 12; /b 400 0 – – 400 0; All groups 1,403 0.00855 116.9 – 1,403 12")
	Equal(t, "the groups that have a line", b.eval(`document.querySelectorAll(".groups .dot.series-0, .groups .dot.series-1, .groups .dot.series-2").length`), "2")
	b.await("%s > 50", dashedPixels)
	b.tick("[name=total]")
	b.await("%s == 0", dashedPixels)
	choose := func(measure string) {
		b.eval(`((s) => { s.value = %q; s.dispatchEvent(new Event("change", {bubbles: true})); })(document.querySelector("[name=measure]"))`, measure)
	}
	choose("back.1d")
	b.sees("no value until the metric has run for as long as it looks back")
	choose("rate")
	b.await(`document.querySelector(".explanation").hidden`)
	b.press("Edit")
	b.sees("A funnel, kept as it is", "The threshold is")

	// Each point of a sliding window is drawn at its last step, and is fetched once.
	b.eval(`location.hash = "#/metrics/recent"`)
	b.sees("people in the last 3 hours", "Everyone 4,209")
	b.await(`document.querySelector("caption").innerText.includes("09:00 to 12:00")`)
	s.Clock.Set("13h1m")
	b.sees("Everyone 2,806")
	b.await(`document.querySelector(".backdrop .is-pending").ariaLabel.endsWith("14:00")`)
	b.await(`document.querySelector(".backdrop .is-partial").ariaLabel.endsWith("11:00")`)
}
