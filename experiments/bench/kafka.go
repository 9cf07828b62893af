package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
)

const kafkaEvents = 10_000_000

// runBroker fills a topic with today's events, prints its address, and serves
// until its input is closed. With an argument, each of half as many people has two cells.
func runBroker(wide []string) error {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(4, "events"))
	if err != nil {
		return err
	}
	defer cluster.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("events"))
	if err != nil {
		return err
	}
	defer client.Close()
	w := newWorkload(kafkaEvents/10, pages)
	now := time.Now()
	for i := range uint64(kafkaEvents) {
		event := w.next(nil, now)
		if len(wide) > 0 {
			event = appendEvent(event[:0], i%(kafkaEvents/2), i/3%pages, now, 100)
		}
		client.Produce(context.Background(), &kgo.Record{Value: event}, nil)
	}
	if err := client.Flush(context.Background()); err != nil {
		return err
	}
	fmt.Println(cluster.ListenAddrs()[0])
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

func startBroker(args ...string) (broker *exec.Cmd, address string, err error) {
	broker = exec.Command(os.Args[0], append([]string{"broker"}, args...)...)
	_, inErr := broker.StdinPipe()
	out, outErr := broker.StdoutPipe()
	if err := errors.Join(inErr, outErr, broker.Start()); err != nil {
		return nil, "", err
	}
	lines := bufio.NewScanner(out)
	if !lines.Scan() {
		stop(broker)
		return nil, "", errors.New("the broker did not start")
	}
	return broker, lines.Text(), nil
}

func (b *bench) kafka() error {
	broker, address, err := startBroker()
	if err != nil {
		return err
	}
	defer stop(broker)
	fmt.Printf("%dM events from Kafka, median of %d\n", kafkaEvents/1_000_000, b.rounds)
	const bare, ours = "a bare consumer that only parses", "noisefloor serve, with checkpoints"
	t, err := b.race(address, []contender{{bare, consumeBare}, {ours, b.consumeServed}})
	if err != nil {
		return err
	}
	verdict("rate beside the bare consumer", t[bare]/t[ours], "x", ">=", 0.5)
	return nil
}

func consumeBare(broker string) (time.Duration, int64, error) {
	start := time.Now()
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.ConsumeTopics("events"))
	if err != nil {
		return 0, 0, err
	}
	defer client.Close()
	parser := decode.NewJSONParser([]string{"user", "ts", "page"})
	values := make([]decode.Value, 3)
	for read := 0; read < kafkaEvents && err == nil; {
		fetches := client.PollFetches(context.Background())
		err = fetches.Err()
		fetches.EachRecord(func(r *kgo.Record) {
			read++
			if parser.Project(r.Value, values) != drop.None {
				err = errors.New("an event did not parse")
			}
		})
	}
	return time.Since(start), 0, err
}

func (b *bench) consumeServed(broker string) (time.Duration, int64, error) {
	start := time.Now()
	s, err := b.serve("", fmt.Sprintf("kafka: {brokers: [%q], topic: events}", broker), daily)
	if err != nil {
		return 0, 0, err
	}
	defer stop(s.cmd)
	err = until(func() bool {
		time.Sleep(40 * time.Millisecond) // asking costs the service time too
		return s.eventsRead() >= kafkaEvents
	})
	return time.Since(start), 0, err
}
