package logs_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/noisefloor-dp/noisefloor/internal/config"
	"github.com/noisefloor-dp/noisefloor/internal/pii/logs"
	. "github.com/noisefloor-dp/noisefloor/internal/testkit"
)

func TestEveryPartOfALineIsScrubbedButServersStayNamed(t *testing.T) {
	var out strings.Builder
	c := Must(config.Parse("", []byte(Shop(Roomy+", kafka: {brokers: ['192.0.2.9:9092'], topic: t}"))))
	log := logs.New(&out, c, "correct horse")
	log.With("who", "ann@example.com").WithGroup("g").Info("from 198.51.100.7:4431",
		"error", errors.New("card 4111 1111 1111 1111"), "raw", []byte("correct horse"), "dial", "192.0.2.9:9092 127.0.0.1:1", "offset", 13812341234)
	log.Debug("hidden")
	_, line, _ := strings.Cut(out.String(), " ")
	Equal(t, "the log", line, `level=INFO msg="from [ip]:4431" who=[email] g.error="card [card]" g.raw=[secret] g.dial="192.0.2.9:9092 127.0.0.1:1" g.offset=13812341234`+"\n")
}
