# Flags for go test, as in: make test TESTFLAGS=-race
TESTFLAGS ?=
# Flags for the benchmark, as in: make bench BENCHFLAGS="-only files"
BENCHFLAGS ?=
# Flags for the accuracy experiments, as in: make accuracy ACCURACYFLAGS="-steps 1000"
ACCURACYFLAGS ?=

.PHONY: build demo test lint bench accuracy cluster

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

accuracy:
	go build -o bin/ ./experiments/accuracy
	bin/accuracy $(ACCURACYFLAGS)

cluster:
	go test ./internal/cluster -run TestFaults -count 1 -v -long
