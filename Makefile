# Flags for go test, as in: make test TESTFLAGS=-race
TESTFLAGS ?=
# Flags for the benchmark, as in: make bench BENCHFLAGS="-only files"
BENCHFLAGS ?=

.PHONY: build demo test lint bench

build:
	go build -o bin/noisefloor ./cmd/noisefloor

demo: build
	bin/noisefloor demo

test:
	go test $(TESTFLAGS) ./...

lint:
	go vet ./...
	golangci-lint run
	tsc -p internal/dashboard/jsconfig.json

bench: build
	go build -o bin/ ./experiments/bench ./experiments/plaindp
	bin/bench $(BENCHFLAGS)
