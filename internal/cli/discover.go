package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/hamba/avro/v2"
	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode/anyfile"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka"
	"github.com/noisefloor-dp/noisefloor/internal/pii/discover"
	"github.com/noisefloor-dp/noisefloor/internal/publish/rows"
)

// discovery is one run of the discover command.
type discovery struct {
	cmd     *cobra.Command
	profile *discover.Profile

	dataset, schema, registry, encoding string
	topic                               config.Kafka
	limit                               int
}

func discoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "discover [FILES...]",
		Short: "Find the personal data in files, a Kafka topic or an Avro schema",
		Long:  "Discover reports each field, the kind of personal data in it and a policy to review.\nIt prints no value, and needs no configuration.",
		Example: "  noisefloor discover orders.csv\n" +
			"  noisefloor discover --brokers 127.0.0.1:9092 --topic orders\n" +
			"  noisefloor discover --schema order.avsc",
	}
	d := &discovery{cmd: cmd}
	p := projectFlag(cmd)
	format := formatFlag(cmd, "text", "jsonl")
	flags := cmd.Flags()
	flags.StringVar(&d.dataset, "dataset", "", "use this `dataset`'s input settings or, with no files, its topic")
	flags.StringSliceVar(&d.topic.Brokers, "brokers", nil, "the Kafka brokers, each a `host:port`")
	flags.StringVar(&d.topic.Topic, "topic", "", "the Kafka `topic` to sample")
	flags.StringVar(&d.registry, "schema-registry", "", "the `URL` of the registry, for a topic in Avro, Protobuf or JSON Schema")
	flags.StringVar(&d.schema, "schema", "", "report from the names in this Avro schema `file`")
	flags.StringVar(&d.encoding, "encoding", "", "the files' `encoding`, if it is not UTF-8")
	flags.IntVar(&d.limit, "rows", 100_000, "look at this `many` rows of each file, or messages of the topic; 0 is all")

	cmd.RunE = onFiles(func(cmd *cobra.Command, files []string) error {
		if err := d.checkFlags(files); err != nil {
			return err
		}
		dataset, err := d.configure(p, files)
		if err != nil {
			return err
		}
		switch {
		case len(files) > 0:
			options := dataset.Input.Options()
			if dataset.Name == "" { // a dataset's files are read as it reads them
				options.GuessWrapper = func(head []byte) string { return discover.Wrapper(head, "") }
			}
			err = d.readFiles(files, options)
		case d.schema != "":
			err = d.readSchema()
		default:
			err = d.readTopic(dataset)
		}
		if err != nil {
			return err
		}
		if d.profile.Full() {
			d.note("There are more fields than one report holds; the rest are left out.")
		}
		return writeDiscovered(cmd.OutOrStdout(), format.value, d.profile.Fields())
	})
	return cmd
}

func (d *discovery) checkFlags(files []string) error {
	byFlags := d.topic.Brokers != nil || d.topic.Topic != "" || d.registry != ""
	if _, err := decode.Encoding(d.encoding); err != nil {
		return usagef("--encoding: %v", err)
	}
	switch {
	case d.limit < 0:
		return usagef("--rows must be 1 or more, or 0 for all")
	case len(files) > 0 && (byFlags || d.schema != ""), byFlags && d.schema != "":
		return usagef("name files, a topic or a schema, and only one of the three")
	case byFlags && (d.topic.Brokers == nil || d.topic.Topic == ""):
		return usagef("a topic needs both --brokers and --topic")
	case d.registry != "" && !config.IsHTTP(d.registry):
		return usagef("--schema-registry must start with http:// or https://")
	}
	return nil
}

// configure makes the profile, and returns the dataset whose settings apply. That
// is an empty one if there is no configuration.
func (d *discovery) configure(p *project, files []string) (*config.Dataset, error) {
	c := &config.Config{}
	_, err := os.Stat(p.file)
	exists := err == nil
	if exists || d.cmd.Flags().Changed("config") || d.dataset != "" {
		// The metrics are not checked, since they may use fields that are yet to be listed.
		c, err = config.Load(p.file)
		if err != nil {
			return nil, err
		}
	}
	d.profile = discover.NewProfile(c.Discovery)
	switch {
	case d.dataset != "" && c.Dataset(d.dataset) == nil:
		return nil, noDataset(p.file, c, d.dataset)
	case d.dataset != "":
		return c.Dataset(d.dataset), nil
	case len(c.Datasets) == 1:
		return &c.Datasets[0], nil
	case len(c.Datasets) > 1 && len(files) > 0:
		d.note("%s has several datasets, so the input settings of none apply; choose one with --dataset.", p.file)
	}
	return &config.Dataset{}, nil
}

func (d *discovery) note(format string, args ...any) {
	fmt.Fprintln(d.cmd.ErrOrStderr(), rows.Printable(fmt.Sprintf(format, args...)))
}

func (d *discovery) readFiles(names []string, options decode.Options) error {
	options.Encoding = cmp.Or(d.encoding, options.Encoding)
	if err := checkDistinct(d.cmd, names, options); err != nil {
		return err
	}
	var read, unreadable int
	for _, name := range names {
		err := withFile(d.cmd, name, func(r io.Reader) error {
			stream, err := anyfile.Open(r, name, options)
			if err != nil {
				return err
			}
			defer stream.Close()
			if stream.Wrapper != options.Wrapper {
				d.note("%s: the events are wrapped, so a dataset needs input: {wrapper: %s}.", name, discover.Quote(stream.Wrapper))
				options.Wrapper = stream.Wrapper
			}
			reading, err := d.profile.AddStream(stream, d.limit)
			read += reading.Rows
			unreadable += reading.Unreadable
			if reading.NoHeader {
				d.note("%s: the first row looks like an event, and not a header, so the columns are numbered; add a line above it that names them.", name)
			}
			if reading.More {
				d.note("%s: stopped after %s; --rows 0 reads them all.", name, plural(int64(d.limit), "row"))
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if read == 0 {
		return errors.New("no row could be read; noisefloor reads CSV with a header, JSON Lines, JSON arrays, Parquet and access logs")
	}
	d.summarise(read, unreadable, "row")
	return nil
}

func (d *discovery) summarise(read, unreadable int, noun string) {
	if unreadable == 0 {
		d.note("Looked at %s.", plural(int64(read), noun))
	} else {
		d.note("Looked at %s; %d more could not be read.", plural(int64(read), noun), unreadable)
	}
}

func (d *discovery) readSchema() error {
	return withFile(d.cmd, d.schema, func(r io.Reader) error {
		text, err := config.ReadSource(r)
		if err != nil {
			return err
		}
		// The parser's error is left out, since it quotes what may be a file of events.
		schema, err := decode.ParseAvro(string(text))
		if err != nil || schema.Type() != avro.Record && schema.Type() != avro.Union {
			return errors.New("this is not the Avro schema of a record; give an .avsc file that defines every type that it uses")
		}
		d.profile.AddSchema(schema)
		return nil
	})
}

func (d *discovery) readTopic(dataset *config.Dataset) error {
	source := dataset.Kafka
	if d.topic.Topic != "" {
		source = &config.KafkaSource{Kafka: d.topic} // the flags outrank the dataset
		if d.registry != "" {
			source.SchemaRegistry = &config.Registry{URL: d.registry}
		}
	}
	if !source.HasTopics() {
		return usagef("name what to look at: files, --brokers and --topic, --schema, or a --dataset that has kafka")
	}
	n, err := kafka.Sample(d.cmd.Context(), &config.Dataset{Kafka: source, Time: dataset.Time}, d.limit, d.profile.Add)
	switch {
	case err != nil:
		return err
	case n.Read > 0:
		d.summarise(n.Read, n.Unreadable, "message")
		return nil
	case n.NoSchema > 0:
		return errors.New("the messages name schemas that are not known; name their registry with --schema-registry, or kafka.schema_registry")
	case n.PassedOver > 0 && n.Unreadable == 0:
		return errors.New("every change is of a kind that kafka.debezium.operations does not list; add r for the rows of a snapshot")
	case n.Unreadable > 0 && source.Debezium != nil:
		return errors.New("no message could be read as one of Debezium's changes; check kafka.debezium, and give the type of the time's column under its columns")
	case n.Unreadable > 0:
		return errors.New("no message could be read; noisefloor reads JSON objects, and Avro, Protobuf and JSON Schema with a schema registry")
	case source.SchemaRegistry == nil || source.Debezium != nil || len(source.Named()) == 0:
		return fmt.Errorf("the topic %s is empty; try again when it has messages, or give its Avro schema with --schema or --schema-registry", source.Subscription())
	}
	for _, topic := range source.Named() {
		schema, err := kafka.LatestSchema(d.cmd.Context(), source, topic)
		if err != nil {
			return err
		}
		d.profile.AddSchema(schema)
	}
	d.note("The topic is empty, so this report rests on the names in its latest schema.")
	return nil
}

func writeDiscovered(w io.Writer, format string, fields []discover.Field) error {
	if format == "jsonl" {
		out := json.NewEncoder(w)
		out.SetEscapeHTML(false)
		for _, f := range fields {
			if err := out.Encode(f); err != nil {
				return err
			}
		}
		return nil
	}
	lines := [][]string{{"field", "kind", "class", "mask", "confidence"}}
	for _, f := range fields {
		lines = append(lines, []string{f.Path, cmp.Or(f.Kinds(), "-"), string(f.Class), cmp.Or(f.Mask, "-"), fmt.Sprintf("%.2f", f.Confidence)})
	}
	if err := rows.WriteGrid(w, lines); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n# Review each line, then put the block under the dataset.\n"+discover.Policy("", fields))
	return err
}
