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
	add := func(cmd *cobra.Command, method, path string, local func(k rotation.Keeper, version int) error) {
		format := formatFlag(cmd, "text", "jsonl")
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			version, err := strconv.Atoi(strings.TrimPrefix(cmp.Or(strings.Join(args, ""), "0"), "v"))
			if err != nil || version < 1 && len(args) > 0 {
				return usagef("name a version by its number, as `noisefloor keys status` shows it")
			}
			query := ""
			if version > 0 {
				query = fmt.Sprint("?version=", version)
			}
			var status rotation.Status
			err = p.ask(cmd.Context(), method, path+query, nil, &status, func(e *engine.Engine) (err error) {
				if err = local(e.Keys(), version); err == nil {
					status, err = e.Keys().Status()
				}
				return err
			})
			if err != nil {
				return err
			}
			if format.value == "jsonl" {
				return printJSONL(cmd.OutOrStdout(), status.Versions)
			}
			return printKeys(cmd.OutOrStdout(), status)
		}
		group.AddCommand(cmd)
	}
	add(&cobra.Command{Use: "status", Short: "List the versions of the master key", Args: cobra.NoArgs},
		http.MethodGet, "/v1/keys", func(rotation.Keeper, int) error { return nil })
	add(&cobra.Command{Use: "rotate", Short: "Make a new version, and rewrap the data keys under it", Args: cobra.NoArgs},
		http.MethodPost, "/v1/keys/rotate", func(k rotation.Keeper, _ int) error { return cmp.Or(k.Rotate(audit.Operator), k.Rewrap()) })
	add(&cobra.Command{Use: "retire [VERSION]", Short: "Destroy an old version, or all of them", Args: cobra.MaximumNArgs(1)},
		http.MethodPost, "/v1/keys/retire", func(k rotation.Keeper, version int) error {
			return cmp.Or(k.Rewrap(), k.Retire(audit.Operator, version))
		})

	public := &cobra.Command{Use: "public", Short: "Print the Tink keyset to which producers encrypt a dataset's events", Args: cobra.NoArgs}
	dataset := datasetFlag(public)
	public.RunE = func(cmd *cobra.Command, _ []string) error {
		d, err := p.loadDataset(*dataset)
		if err != nil {
			return err
		}
		key, err := p.publicKey(d.Name)
		if err == nil {
			fmt.Fprintf(cmd.OutOrStdout(), "%s\n", key)
		}
		return err
	}
	group.AddCommand(public)
	return group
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
