package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/export"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/metric"
	"github.com/noisefloor-dp/noisefloor/internal/store/audit"
)

type maskFlags struct {
	*project
	dataset                   *string
	export, clearance, folder string
	format                    *choice
}

func maskCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mask -c FILE --dataset D FILES...",
		Short: "Write files again with their fields masked",
		Long: "Mask writes each record as the policy leaves it, in the input's own format. A field with no class is redacted.\n" +
			"The output is single records, and outside the promise of differential privacy.",
		Example: "  noisefloor mask -c shop.yaml --dataset shop orders.csv > masked.csv",
	}
	f := maskFlags{project: projectFlag(cmd), dataset: datasetFlag(cmd), format: formatFlag(cmd, "same", "jsonl")}
	cmd.Flags().StringVar(&f.clearance, "clearance", string(config.Internal), "the highest `class` to leave in the clear: public or internal")
	cmd.Flags().StringVar(&f.export, "export", "", "use the clearance and the filter of the export with this `name`")
	cmd.Flags().StringVarP(&f.folder, "output", "o", "", "write a new file for each input in this `folder`, and not to standard output")
	cmd.MarkFlagsMutuallyExclusive("clearance", "export")
	cmd.RunE = onFiles(f.run)
	return cmd
}

func (f *maskFlags) run(cmd *cobra.Command, files []string) error {
	d, err := f.loadDataset(*f.dataset)
	if err != nil {
		return err
	}
	if len(files) == 0 {
		return usagef("name the files to mask, or - for standard input")
	}
	if err := checkDistinct(cmd, files, d.EventOptions()); err != nil {
		return err
	}
	audience, err := f.audience(d)
	if err != nil {
		return err
	}
	ring, secret, err := f.keys()
	if err != nil {
		return err
	}
	c := &export.Copier{
		Policy:   mask.NewPolicy(d, secret, f.config.Discovery.Finder()),
		Audience: audience,
		JSONL:    f.format.value == "jsonl",
	}
	record := export.Record(c.Policy, audience.Clearance, 0)
	record.Time = time.Now()
	record.Principal = audit.Operator
	record.Target = f.export
	record.Detail = "mask, " + record.Detail
	if err := audit.Leave(ring, record); err != nil { // before anything is written
		return err
	}

	if f.folder == "" {
		err = copyFiles(cmd, c, safeOn(cmd.OutOrStdout()), files...)
	} else {
		err = f.copyToFolder(cmd, c, files)
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Read %s, and wrote %d.\n", plural(c.Read, "row"), c.Written)
	printDrops(cmd.ErrOrStderr(), &c.Drops)
	if c.Untimed != drop.None {
		fmt.Fprintf(cmd.ErrOrStderr(), "Some times are redacted: %v.\n", c.Untimed)
	}
	if counts := c.Drops.Counts(); err == nil && c.Written == 0 && len(counts) > 0 {
		return errors.New("no row could be written; the reasons are above")
	}
	return err
}

func (f *maskFlags) audience(d *config.Dataset) (ingest.Audience, error) {
	x := config.Export{Name: "to file", Clearance: config.Class(f.clearance)}
	if f.export != "" {
		var err error
		if x, err = findExport(d, f.export); err != nil {
			return ingest.Audience{}, err
		}
	}
	filter, mistake := metric.NewFilter(x.Where, d)
	mistake = cmp.Or(config.CheckClearance("--clearance", x.Clearance), mistake)
	if mistake != nil {
		return ingest.Audience{}, mistake
	}
	return ingest.Audience{Name: x.Name, Clearance: x.Clearance, Filter: filter}, nil
}

func copyFiles(cmd *cobra.Command, c *export.Copier, w io.Writer, names ...string) error {
	c.Begin(w)
	err := eachFile(cmd, names, func(name string, r io.Reader) error { return c.Copy(cmd.Context(), name, r) })
	return cmp.Or(err, c.End())
}

func (f *maskFlags) copyToFolder(cmd *cobra.Command, c *export.Copier, files []string) error {
	uses := map[string]int{}
	for _, name := range files {
		folder := filepath.Join(f.folder, c.Folders(name))
		if err := os.MkdirAll(folder, 0o750); err != nil {
			return err
		}
		base := strings.TrimSuffix(strings.TrimSuffix(filepath.Base(name), ".gz"), ".zst")
		if c.JSONL {
			base = strings.TrimSuffix(base, filepath.Ext(base)) + ".jsonl"
		}
		// Files of different folders often share a name.
		path := filepath.Join(folder, base)
		uses[path]++
		if n := uses[path]; n > 1 {
			path = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(path, filepath.Ext(path)), n, filepath.Ext(path))
		}
		write := func(w io.Writer) error { return copyFiles(cmd, c, w, name) }
		if err := writeNew(path, write); err != nil {
			return err
		}
	}
	return nil
}
