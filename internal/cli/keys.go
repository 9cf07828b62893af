package cli

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/engine"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/envelope"
	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
	"github.com/noisefloor-dp/noisefloor/internal/store/rotation"
)

func keysCommand() *cobra.Command {
	group := groupCommand("keys", "Show, rotate and retire the master key")
	p := projectFlag(group)
	group.AddCommand(keysStatusCommand(p), keysRotateCommand(p), keysRetireCommand(p), keysPublicCommand(p))
	return group
}

func keysStatusCommand(p *project) *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "List the versions of the master key", Args: cobra.NoArgs}
	format := formatFlag(cmd, "text", "jsonl")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return p.showKeysAfter(cmd, format.value, http.MethodGet, "/v1/keys", func(rotation.Keeper) error { return nil })
	}
	return cmd
}

func keysRotateCommand(p *project) *cobra.Command {
	cmd := &cobra.Command{Use: "rotate", Short: "Make a new version, and rewrap the data keys under it", Args: cobra.NoArgs}
	format := formatFlag(cmd, "text", "jsonl")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return p.showKeysAfter(cmd, format.value, http.MethodPost, "/v1/keys/rotate", func(k rotation.Keeper) error {
			rotateErr := k.Rotate(audit.Operator)
			rewrapErr := k.Rewrap() // no service is running to do it in the background
			return cmp.Or(rotateErr, rewrapErr)
		})
	}
	return cmd
}

func keysRetireCommand(p *project) *cobra.Command {
	cmd := &cobra.Command{Use: "retire [VERSION]", Short: "Destroy an old version, or all of them", Args: cobra.MaximumNArgs(1)}
	format := formatFlag(cmd, "text", "jsonl")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		version := 0 // all but the current one
		path := "/v1/keys/retire"
		if len(args) > 0 {
			version, err = strconv.Atoi(strings.TrimPrefix(args[0], "v"))
			if err != nil || version < 1 {
				return usagef("name a version by its number, as `noisefloor keys status` shows it")
			}
			path += fmt.Sprint("?version=", version)
		}
		return p.showKeysAfter(cmd, format.value, http.MethodPost, path, func(k rotation.Keeper) error {
			rewrapErr := k.Rewrap() // a version cannot be retired while it wraps a data key
			retireErr := k.Retire(audit.Operator, version)
			return cmp.Or(rewrapErr, retireErr)
		})
	}
	return cmd
}

// showKeysAfter does local, or else makes the request, and prints the keys as that leaves them.
func (p *project) showKeysAfter(cmd *cobra.Command, format, method, path string, local func(rotation.Keeper) error) error {
	var status rotation.Status
	err := p.ask(cmd.Context(), method, path, nil, &status, func(e *engine.Engine) (err error) {
		if err := local(e.Keys()); err != nil {
			return err
		}
		status, err = e.Keys().Status()
		return err
	})
	if err != nil {
		return err
	}
	if format == "jsonl" {
		return printJSONL(cmd.OutOrStdout(), status.Versions)
	}
	return printKeys(cmd.OutOrStdout(), status)
}

func keysPublicCommand(p *project) *cobra.Command {
	cmd := &cobra.Command{Use: "public", Short: "Print the Tink keyset to which producers encrypt a dataset's events", Args: cobra.NoArgs}
	dataset := datasetFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		d, err := p.loadDataset(*dataset)
		if err != nil {
			return err
		}
		key, err := p.publicKey(d.Name)
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s\n", key)
		return nil
	}
	return cmd
}

func (p *project) publicKey(dataset string) ([]byte, error) {
	_, secret, err := p.keys()
	if err != nil {
		return nil, err
	}
	opener, err := envelope.NewOpener(secret, dataset)
	if err != nil {
		return nil, err
	}
	return opener.PublicKey(), nil
}

func printKeys(w io.Writer, s rotation.Status) error {
	lines := [][]string{{"master key", "state", "kept in", "data keys"}}
	for _, v := range s.Versions {
		state := "old; can be retired"
		if v.Current {
			state = "current"
		} else if v.DataKeys > 0 {
			state = "old; being rewrapped"
		}
		lines = append(lines, []string{fmt.Sprint("v", v.Number), state, v.KeptIn, strconv.Itoa(v.DataKeys)})
	}
	err := rows.WriteGrid(w, lines)
	if s.NextRotation != nil {
		fmt.Fprintf(w, "The next rotation is due at %s.\n", s.NextRotation.Format(time.RFC3339))
	}
	return err
}
