package cli

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/pii/logs"
	"github.com/noisefloor-dp/noisefloor/internal/service/sinks"
)

// deliver gives the sinks what they lack, once a run has committed. Redis gets the releases after the given number.
//
// A sink's failure is not the command's: the budget is spent and the releases are
// stored, and a script that saw a failure might pay again.
func deliver(cmd *cobra.Command, e *engine.Engine, after uint64) {
	notes := cmd.ErrOrStderr()
	outcomes := sinks.DrainAll(cmd.Context(), e, after, logs.New(notes, e.Config()))
	if newest, _ := e.Releases.Newest(); newest == after && outcomes["redis"] == nil {
		delete(outcomes, "redis") // it was given nothing
	}
	var delivered []string
	for _, name := range slices.Sorted(maps.Keys(outcomes)) {
		err := outcomes[name]
		if err == nil {
			delivered = append(delivered, name)
			continue
		}
		next := "the next run or serve delivers them, at no cost"
		if name == "redis" {
			next = "serve gives it each metric's latest"
		}
		fmt.Fprintf(notes, "Warning: the %s sink failed: %v\nThe releases are stored, and %s.\n", name, err, next)
	}
	if len(delivered) > 0 {
		fmt.Fprintf(notes, "Delivered to: %s.\n", strings.Join(delivered, ", "))
	}
}
