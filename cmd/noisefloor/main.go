// Noisefloor turns streams of personal events into statistics that are safe to show.
package main

import (
	"os"

	"github.com/noisefloor-dp/noisefloor/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
