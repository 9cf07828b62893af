SHELL := bash
.SHELLFLAGS := -o pipefail -c

# Flags for go test, as in: make test TESTFLAGS=-v
TESTFLAGS ?=
# Flags for the benchmark, as in: make bench BENCHFLAGS="-only files"
BENCHFLAGS ?=
# Flags for the accuracy experiments, as in: make accuracy ACCURACYFLAGS="-only dashboard -repeats 3"
ACCURACYFLAGS ?=
# Flags for the comparison with DuckDB, as in: make agreement AGREEMENTFLAGS="-only having"
AGREEMENTFLAGS ?=
# Flags for the audit, as in: make audit AUDITFLAGS="-only learned"
AUDITFLAGS ?=

# How long make fuzz gives each target.
FUZZTIME ?= 2m

.PHONY: build demo test race lint bench accuracy agreement cluster audit crash fuzz limits dist

build:
	go build -o bin/noisefloor ./cmd/noisefloor

demo: build
	bin/noisefloor demo

# The slowest tests mostly wait, for a window, a broker or a browser. So more of
# them run at once than the default, which is one for each core. Vet is left to make lint.
test:
	go test -parallel 4 -vet off $(TESTFLAGS) ./...

# The race detector makes a test about ten times as slow. So it is for the packages
# whose goroutines share memory, and not for the statistics, the parsers and the experiments.
race:
	go test -parallel 4 -race ./window ./sink/... $(addprefix ./internal/,cluster engine/... publish/... service/... store/... \
		ingest ingest/arrival ingest/export ingest/kafka ingest/outbox pii/drift)

# The linter caches findings under the paths of the checkout that it first saw
# them in, where another checkout's exclusions miss them. So each has its own.
lint:
	go vet ./...
	GOLANGCI_LINT_CACHE="$(CURDIR)/bin/lint-cache" golangci-lint run
	tsc -p internal/service/dashboard/jsconfig.json

# The first release, which the benchmark compares with.
RELEASED := 21d9f47e8dc1f271e1fed009e23033b01da57a51

bin/noisefloor-released:
	mkdir -p bin/released
	git archive $(RELEASED) | tar -x -C bin/released
	cd bin/released && go build -buildvcs=false -o ../noisefloor-released ./cmd/noisefloor
	rm -r bin/released

bench: build bin/noisefloor-released
	go build -o bin/ ./experiments/bench ./experiments/plaindp
	bin/bench $(BENCHFLAGS)

accuracy:
	go build -o bin/ ./experiments/accuracy
	bin/accuracy $(ACCURACYFLAGS)

agreement: build
	go run ./experiments/agreement $(AGREEMENTFLAGS)

cluster:
	go test ./internal/cluster -run TestFaults -count 1 -v -long

audit:
	go run ./experiments/audit $(AUDITFLAGS)

# The second line runs the packages that hold the tests of the other faults: a
# broker or a sink that is down, a jump of the clock, a lost key and the like.
crash:
	go test ./experiments/crash -count 1 -timeout 1h -v -long | grep -Ev '^ *(===|--- PASS.*/)'
	go test ./internal/engine/... ./internal/service ./internal/store -count 1

fuzz:
	git grep -oE '^func Fuzz[A-Za-z]+' '*_test.go' | while IFS=': ' read -r file _ target; do \
		echo "$$target"; go test "./$$(dirname "$$file")" -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x | tail -n 20 || exit 1; \
	done

limits:
	go test ./experiments/limits -count 1 -v -long | grep -Ev '^ *--- PASS.*/'

dist:
	rm -rf bin/dist
	for platform in linux-amd64 linux-arm64 darwin-amd64 darwin-arm64; do \
		folder=bin/dist/noisefloor-$$platform; \
		CGO_ENABLED=0 GOOS=$${platform%-*} GOARCH=$${platform#*-} go build -buildvcs=true -trimpath -ldflags=-s -o $$folder/noisefloor ./cmd/noisefloor && \
		git archive HEAD README.md docs examples | tar -x -C $$folder && \
		tar -czf $$folder.tar.gz -C bin/dist noisefloor-$$platform && rm -r $$folder || exit 1; \
	done
	cd bin/dist && shasum -a 256 *.tar.gz > SHA256SUMS
