package kafka

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/noisefloor-dp/noisefloor/internal/config"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAProducerFollowsTheTopicsLimit(t *testing.T) {
	for _, mayDescribe := range []bool{true, false} {
		t.Run(fmt.Sprint("may describe: ", mayDescribe), func(t *testing.T) {
			fake := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "out")))
			defer fake.Close()
			fake.ControlKey(int16(kmsg.DescribeConfigs), func(r kmsg.Request) (kmsg.Response, error, bool) {
				fake.KeepControl()
				refusal := r.ResponseKind().(*kmsg.DescribeConfigsResponse)
				refusal.Resources = []kmsg.DescribeConfigsResponseResource{{ResourceName: "out", ErrorCode: kerr.TopicAuthorizationFailed.Code}}
				return refusal, nil, !mayDescribe
			})
			var largest atomic.Int64
			fake.ControlKey(int16(kmsg.Produce), func(r kmsg.Request) (kmsg.Response, error, bool) {
				largest.Store(max(largest.Load(), int64(len(r.(*kmsg.ProduceRequest).Topics[0].Partitions[0].Records))))
				return nil, nil, false
			})
			reader := must(kgo.NewClient(kgo.SeedBrokers(fake.ListenAddrs()...), kgo.ConsumeTopics("out")))
			defer reader.Close()
			p, _ := NewProducer(&config.Kafka{Brokers: fake.ListenAddrs(), Topic: "out"})
			defer p.Close()

			// write sets the limit, and checks that just the messages over it are left out.
			write := func(limit int, sizes ...int) {
				t.Helper()
				setting := kadm.AlterConfig{Name: "max.message.bytes", Value: new(strconv.Itoa(limit))}
				must(kadm.NewClient(reader).AlterTopicConfigs(t.Context(), []kadm.AlterConfig{setting}, "out"))
				var messages []*kgo.Record
				var fitting, tooLarge, read []int
				for i, size := range sizes {
					value := make([]byte, size)
					must(rand.Read(value))
					messages = append(messages, &kgo.Record{Key: []byte(strconv.Itoa(i)), Value: value})
					if size > limit {
						tooLarge = append(tooLarge, i)
					} else {
						fitting = append(fitting, i)
					}
				}
				outcome := must(p.Write(t.Context(), messages))
				for len(read) < outcome.Sent {
					for r := range reader.PollFetches(t.Context()).RecordsAll() {
						read = append(read, must(strconv.Atoi(string(r.Key))))
					}
				}
				if !slices.Equal(read, fitting) || !slices.Equal(outcome.TooLarge, tooLarge) {
					t.Errorf("at a limit of %d, the topic has %v, and the outcome is %+v", limit, read, outcome)
				}
			}
			many := slices.Repeat([]int{900}, 200)
			write(20_000, many...)
			if mayDescribe && (largest.Load() > 20_000 || largest.Load() < 900) {
				t.Errorf("the largest batch had %d bytes", largest.Load())
			}
			write(5000, slices.Concat(many, []int{6000, 4900, 6000}, many)...)
			write(3<<20, 900, 2<<20, 4<<20, 900)
		})
	}
}
