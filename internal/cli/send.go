package cli

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/kafka"
)

func sendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "send -c FILE --dataset D FILES...",
		Short:   "Send files to a dataset's Kafka topic, encrypted to its public key",
		Example: "  noisefloor keys public -c shop.yaml > shop.key.json\n  noisefloor send -c shop.yaml --public-key shop.key.json orders.csv",
		Args:    cobra.MinimumNArgs(1),
	}
	p := projectFlag(cmd)
	dataset := datasetFlag(cmd)
	keyFile := cmd.Flags().String("public-key", "", "the `file` that 'keys public' wrote; by default the key is read from this machine's store")
	cmd.RunE = onFiles(func(cmd *cobra.Command, files []string) error {
		d, err := p.loadDataset(*dataset)
		if err != nil {
			return err
		}
		if !d.Kafka.HasTopics() {
			return usagef("the dataset %s has no topic; add kafka: {brokers: [...], topic: ...}", d.Name)
		}
		if len(d.Kafka.Named()) == 0 {
			return usagef("the dataset %s has only a topic_pattern; add the topic to send to, as kafka.topic", d.Name)
		}
		if d.Kafka.Debezium != nil {
			return usagef("the dataset %s reads only Debezium's changes, so it would drop these rows", d.Name)
		}
		if err := checkDistinct(cmd, files, d.EventOptions()); err != nil {
			return err
		}
		var key []byte
		switch {
		case *keyFile != "":
			key, err = os.ReadFile(*keyFile)
		case p.hasStore():
			key, err = p.publicKey(d.Name)
		default: // a new store's key would be one that the service cannot open
			err = usagef("there is no store at %s; get the key with `noisefloor keys public` where the service runs, and name it with --public-key", p.config.DataDir)
		}
		if err != nil {
			return err
		}
		s, err := kafka.NewSender(d, key)
		if err != nil {
			return err
		}
		defer s.Close()
		err = eachFile(cmd, files, func(name string, r io.Reader) error { return s.Send(cmd.Context(), name, r) })
		fmt.Fprintf(cmd.ErrOrStderr(), "Read %s, and sent %d to %s.\n", plural(s.Read, "row"), s.Sent, d.Kafka.Named()[0])
		printDrops(cmd.ErrOrStderr(), &s.Drops)
		if err == nil && s.Sent == 0 {
			return errors.New("no row could be sent")
		}
		return err
	})
	return cmd
}
