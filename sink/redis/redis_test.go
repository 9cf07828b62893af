package redis_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
	"github.com/noisefloor-dp/noisefloor/sink"
	"github.com/noisefloor-dp/noisefloor/sink/redis"
)

func hour(start time.Time, people float64) sink.Release {
	return sink.Release{
		Metric:   "views",
		Start:    start,
		End:      start.Add(time.Hour),
		Status:   sink.Released,
		Measures: []sink.Measure{{Name: "people", Whole: true}},
		Cells:    []sink.Cell{{Estimates: []sink.Estimate{{Value: people, Scale: 1e9, Draws: 1}}}},
	}
}

func TestReleasesAreStoredAnnouncedAndRefreshed(t *testing.T) {
	address := FreeAddress()
	Redis(t, address)
	client := goredis.NewClient(&goredis.Options{Addr: address})
	defer client.Close()
	ctx := t.Context()
	stored := func(suffix any) string {
		var value struct{ Rows []sink.Row }
		text := Must(client.Get(ctx, fmt.Sprint("noisefloor:views:", suffix)).Bytes())
		Check(t, json.Unmarshal(text, &value))
		return Brief(value.Rows)
	}
	notices := client.Subscribe(ctx, redis.Channel)
	defer notices.Close()
	Must(notices.Receive(ctx)) // the subscription has begun

	cache := redis.New(client, time.Hour)
	first := hour(At("9h"), 40)
	second := hour(At("10h"), 50)
	Check(t, cache.Write(ctx, []sink.Release{first, second}))
	Equal(t, "the first window", stored(first.Start.Unix()), "09:00 people=40")
	Equal(t, "the latest", stored("latest"), "10:00 people=50")
	if ttl := Must(client.TTL(ctx, "noisefloor:views:latest").Result()); ttl <= 0 || ttl > time.Hour {
		t.Errorf("the key expires in %v, want within an hour", ttl)
	}

	var notice sink.Row
	Check(t, json.Unmarshal([]byte(Must(notices.ReceiveMessage(ctx)).Payload), &notice))
	Equal(t, "a notice, which has no values", Brief([]sink.Row{notice}), "09:00")

	// At a scale of 1e9, the serving noise is 0 by luck about once in two billion runs.
	second.Renoise = 1
	Check(t, cache.Refresh(ctx, []sink.Release{second}))
	if stored("latest") == "10:00 people=50" {
		t.Error("a refresh added no serving noise")
	}
	Equal(t, "the window's own key", stored(second.Start.Unix()), "10:00 people=50")

	hidden := hour(At("11h"), 0)
	hidden.Status = sink.Suppressed
	hidden.Cells = nil
	hidden.Total = new(hour(At("11h"), 60))
	Check(t, cache.Write(ctx, []sink.Release{hidden}))
	Equal(t, "a window with only a total", stored("latest"), "11:00 suppressed; 11:00 people=60")
	Contains(t, Must(client.Get(ctx, "noisefloor:views:latest").Result()), `"total":true`)
	Must(notices.ReceiveMessage(ctx)) // of 10:00
	Check(t, json.Unmarshal([]byte(Must(notices.ReceiveMessage(ctx)).Payload), &notice))
	Equal(t, "its notice", Brief([]sink.Row{notice}), "11:00")
}
