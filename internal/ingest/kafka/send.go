package kafka

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"io"
	"time"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/decode/anyfile"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/drop"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/encode"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/envelope"
	"github.com/noisefloor-dp/noisefloor/internal/ingest/mask"
	"github.com/noisefloor-dp/noisefloor/internal/store/keyring"
)

// Sender produces the records of files to the first topic that a dataset names, each in an envelope.
type Sender struct {
	Read, Sent int64
	Drops      drop.Tally

	dataset  *config.Dataset
	producer *Producer
	seal     func([]byte) ([]byte, error)
	hashKey  keyring.Secret
}

// NewSender returns a sender, which must be closed.
func NewSender(d *config.Dataset, publicKey []byte) (*Sender, error) {
	seal, sealErr := envelope.NewSealer(publicKey, d.Name)
	secret, secretErr := d.Kafka.KeySecret.Reveal()
	if err := errors.Join(sealErr, secretErr); err != nil {
		return nil, err
	}
	if secret == "" { // a plain hash of an id could be guessed
		secret = rand.Text()
	}
	to := d.Kafka.Kafka
	to.Topic = d.Kafka.Named()[0]
	producer, mistake := NewProducer(&to)
	if mistake != nil {
		return nil, mistake
	}
	return &Sender{dataset: d, producer: producer, seal: seal, hashKey: keyring.Secret(secret)}, nil
}

// Close closes the connections.
func (s *Sender) Close() { s.producer.Close() }

// Send returns once the broker has all of a file's records.
func (s *Sender) Send(ctx context.Context, name string, r io.Reader) error {
	o := s.dataset.EventOptions()
	o.Whole = true
	stream, err := anyfile.Open(r, name, o)
	if err != nil {
		return err
	}
	defer stream.Close()
	c := converter{Sender: s, stream: stream, parser: stream.NewParser(), values: make([]decode.Value, len(o.Paths)), names: map[string]string{}}
	c.partitioned = len(decode.PartitionsOf(name)) > 0
	for name := range s.dataset.Fields {
		o.Paths = append(o.Paths, name)
	}
	for _, name := range o.Paths {
		c.names[decode.ColumnKey(name)] = name
	}
	var chunk decode.Chunk
	for {
		err := stream.Next(&chunk)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := c.send(ctx, name, chunk.Records); err != nil {
			return err
		}
	}
}

// converter turns one file's records into messages.
type converter struct {
	*Sender
	stream *decode.Stream
	parser decode.Parser
	values []decode.Value
	names  map[string]string // as the configuration spells them, by column key

	partitioned bool // the file's folders add fields to its records
}

func (c *converter) send(ctx context.Context, source string, records []decode.Record) error {
	var messages []*kgo.Record
	var lines []int64 // of each
	for _, record := range records {
		c.Read++
		event, reason := c.json(record)
		if reason != drop.None {
			c.Drops.Add(drop.Key{Reason: reason}, drop.Place{Source: source, Line: record.Line})
			continue
		}
		value, err := c.seal(event)
		if err != nil {
			return err
		}
		// One key for each person keeps their events in one partition, and so in order.
		key := c.hashKey.Derive(string(c.person()))[:16]
		messages = append(messages, &kgo.Record{Key: hex.AppendEncode(nil, key), Value: value})
		lines = append(lines, record.Line)
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	outcome, err := c.producer.Write(ctx, messages)
	c.Sent += int64(outcome.Sent)
	for _, i := range outcome.TooLarge {
		c.Drops.Add(drop.Key{Reason: drop.OverTopicLimit}, drop.Place{Source: source, Line: lines[i]})
	}
	return err
}

// json returns a record as JSON that reads as it does in its file. There, names
// are matched loosely and the delimiter can imply decimal commas; in JSON neither holds.
func (c *converter) json(record decode.Record) ([]byte, drop.Reason) {
	reason := record.Fault
	if reason == drop.None {
		reason = c.parser.Project(record.Data, c.values)
	}
	isJSON := c.stream.Format == decode.JSON
	if reason != drop.None || isJSON && !c.partitioned {
		return record.Data, reason
	}
	whole, _ := c.parser.Whole(record.Data) // it has been parsed once already
	if isJSON {
		return encode.JSON(nil, whole), drop.None
	}
	for i := range whole.Children {
		cell := &whole.Children[i]
		if name, known := c.names[decode.ColumnKey(cell.Name)]; known {
			cell.Name = name
		}
		if number, reason := cell.Exact(c.stream.Decimal); reason == drop.None && c.dataset.Fields[cell.Name].Type == config.TypeNumber {
			cell.Value = decode.Value{Kind: decode.Number, Text: number.Append(nil)}
		}
	}
	if event := encode.JSON(nil, whole); utf8.Valid(event) {
		return event, drop.None
	}
	return nil, drop.BadEncoding
}

// person returns the id of the newest record's person, or nil.
func (c *converter) person() []byte {
	for _, slot := range c.dataset.PersonSlots() {
		if id := mask.PersonID(c.values[slot]); id != nil {
			return id
		}
	}
	return nil
}
