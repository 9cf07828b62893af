package main

import (
	"fmt"
	"html"
	"math"
	"os"
	"path/filepath"
	"strings"
)

// Middle tones, which read on a light page and on a dark one.
const (
	grey   = "#7a828c"
	blue   = "#2f81f7"
	orange = "#d9730d"
	green  = "#1f9d6b"
)

const (
	plotWidth, plotHeight = 820, 350
	top, bottom           = 66, 300 // of a panel
	leftMargin, gap       = 52, 22
)

// plot is some panels side by side, which share their lines and their x axis.
type plot struct {
	title  string
	x      axis
	xs     []float64
	panels []axis
	lines  []line
}

// axis runs from its first tick to its last.
type axis struct {
	title string
	ticks []float64
	log   bool
}

type line struct {
	name, colour string
	dashed       bool
	ys           [][]float64 // for each panel, one for each of xs, or none
}

// place returns where a value lies between two coordinates. One that is off the axis lies at its end.
func (a axis) place(v, from, to float64) float64 {
	low, high := a.ticks[0], a.ticks[len(a.ticks)-1]
	v = min(max(v, low), high)
	if a.log {
		v = math.Log(v)
		low, high = math.Log(low), math.Log(high)
	}
	return from + (to-from)*(v-low)/(high-low)
}

func (l line) stroke() string {
	style := fmt.Sprintf(`fill="none" stroke="%s" stroke-width="2" stroke-linejoin="round"`, l.colour)
	if l.dashed {
		style += ` stroke-dasharray="6 4"`
	}
	return style
}

// draw runs an experiment and writes its plot.
func draw(dir, name string, experiment func() (plot, error)) error {
	p, err := experiment()
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "accuracy-"+name+".svg"), []byte(p.svg()), 0o644)
}

type canvas struct{ strings.Builder }

func (c *canvas) add(format string, args ...any) { fmt.Fprintf(c, format+"\n", args...) }

func (c *canvas) text(x, y float64, anchor string, text any) {
	c.add(`<text x="%.0f" y="%.0f" text-anchor="%s">%s</text>`, x, y, anchor, html.EscapeString(fmt.Sprint(text)))
}

func (p plot) svg() string {
	var c canvas
	c.add(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="sans-serif" font-size="13" fill="%s">`, plotWidth, plotHeight, grey)
	c.add(`<title>%s</title>`, html.EscapeString(p.title))
	x := 12.0
	for _, l := range p.lines {
		c.add(`<path d="M%.0f 16h18" %s/>`, x, l.stroke())
		c.text(x+24, 20, "start", l.name)
		x += 44 + 6.7*float64(len(l.name))
	}
	width := float64(plotWidth / len(p.panels))
	for i := range p.panels {
		p.panel(&c, i, float64(i)*width+leftMargin, float64(i+1)*width-gap)
	}
	c.add(`</svg>`)
	return c.String()
}

func (p plot) panel(c *canvas, i int, left, right float64) {
	y := p.panels[i]
	c.add(`<text x="%.0f" y="%d" font-weight="bold">%s</text>`, left, top-14, html.EscapeString(y.title))
	c.text((left+right)/2, bottom+40, "middle", p.x.title)
	for _, tick := range p.x.ticks {
		c.text(p.x.place(tick, left, right), bottom+20, "middle", tick)
	}
	for _, tick := range y.ticks {
		at := y.place(tick, bottom, top)
		c.add(`<path d="M%.0f %.0fH%.0f" stroke="%s" stroke-opacity=".3"/>`, left, at, right, grey)
		c.text(left-8, at+4, "end", tick)
	}
	for _, l := range p.lines {
		var points []string
		for j, v := range l.ys[i] {
			points = append(points, fmt.Sprintf("%.1f,%.1f", p.x.place(p.xs[j], left, right), y.place(v, bottom, top)))
		}
		if len(points) > 0 {
			c.add(`<polyline points="%s" %s/>`, strings.Join(points, " "), l.stroke())
		}
	}
}
