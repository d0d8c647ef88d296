# The product is pure Go. The integration module links DuckDB, so it needs a C compiler.
INTEGRATION_TAGS := duckdb_arrow

# make bench bench-plans SUITE=tpcds SCALE=1 BENCHFLAGS='-clients 16'; BENCHFLAGS=-h lists the flags.
SUITE ?= tpch
SCALE ?= 1

# make dist PLATFORMS=linux-amd64 VERSION=v1.2.0
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
VERSION := $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
DISTFLAGS ?= -trimpath

MAVEN := mvn --quiet --batch-mode --file clients/spark/pom.xml
SPARK_JAR := clients/spark/target/chevron-spark.jar

.PHONY: build dist spark test test-unit test-extension test-integration test-long test-race test-arm64 test-clients test-lakes test-scaleout lint bench bench-plans calibrate generate

build:
	CGO_ENABLED=0 go build -o bin/chevron ./cmd/chevron

dist: $(PLATFORMS:%=dist-%)
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) chevron-$(VERSION)-*.tar.gz >SHA256SUMS

dist-%: NAME = chevron-$(VERSION)-$*
dist-%: TARGET = CGO_ENABLED=0 GOOS=$(firstword $(subst -, ,$*)) GOARCH=$(lastword $(subst -, ,$*))
dist-%: completions
	mkdir -p dist/$(NAME)
	$(TARGET) go build $(DISTFLAGS) -ldflags '-s -w -X main.release=$(VERSION)' -o dist/$(NAME)/chevron ./cmd/chevron
	cp -R LICENSE README.md CHANGELOG.md CONTRIBUTING.md docs bin/completions dist/$(NAME)/
	$(TARGET) go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/chevron | sort -u | while read -r module dir; do \
		find "$$dir" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'notice*' -o -iname 'copying*' \) -exec printf '\n==== %s\n\n' "$$module" \; -exec cat {} \; ; \
	done >dist/$(NAME)/THIRD_PARTY_LICENSES
	tar -czf dist/$(NAME).tar.gz -C dist $(NAME)
	rm -r dist/$(NAME)

.PHONY: completions
completions: build
	mkdir -p bin/completions
	bin/chevron completion bash >bin/completions/chevron.bash
	bin/chevron completion zsh >bin/completions/_chevron
	bin/chevron completion fish >bin/completions/chevron.fish

test: test-unit test-extension test-integration

test-unit:
	CGO_ENABLED=0 go test -tags checked ./...

# A module of its own, which can import only what any other program can. It is built as those are, without checks.
test-extension:
	CGO_ENABLED=0 go -C examples/extension test ./...

# Go's test cache cannot see the server that these tests build, hence -count=1.
# make test-integration TESTFLAGS='-run TestSQL/basics -update'
test-integration:
	go -C integration test -tags $(INTEGRATION_TAGS) -count=1 . $(TESTFLAGS)

# The queries of the SQL tests that are slow when they spill a few bytes at a time.
test-long:
	$(MAKE) --no-print-directory test-integration TESTFLAGS="-long -run '^TestSQL\b'"

# These scripts pass long inputs three rows at a time, which takes minutes each under the race detector or qemu.
LONG_QUERIES := TestSQL/queries/(sliding_frames|long_frames|distinct_frames|tallied_frames|long_top_n|offsets)
LONG_UNNESTING := TestSQL/unnesting/(running_aggregates|running_totals|wide_marks)
LONG_SCRIPTS := TestSQL/numbers/aggregates|$(LONG_QUERIES)|$(LONG_UNNESTING)

# The packages that share state between goroutines. The tests of engine include a concurrent workload.
# Then the SQL tests, against servers that have the race detector and 16 workers each.
test-race:
	go test -race -tags checked -short ./internal/memory ./physical/exec ./internal/cache ./engine ./flightsvc
	go build -race -tags checked -o bin/chevron-race ./cmd/chevron
	CHEVRON_BIN=$(CURDIR)/bin/chevron-race $(MAKE) --no-print-directory test-integration \
		TESTFLAGS="-exec 'env GOMAXPROCS=16' -parallel 3 -query-timeout 5m -run '^TestSQL\b' -skip '$(LONG_SCRIPTS)'"

# The packages that work on numbers, bytes and memory. With ./... here, the others take many minutes more.
ARM64_PACKAGES ?= ./types ./vector/... ./function/... ./internal/... ./eval ./statsfile ./parquetstore/footer \
	./parquetstore/page ./parquetstore/scan ./parquetstore/schema
# These tests start their own executable, which the system cannot run if it is for another processor.
SELF_STARTING_TESTS := TestPlantedBugsAreCaught|AreReloaded

# arm64 runs the portable kernels, fuses a multiplication with an addition, and converts a float that is out of range
# to another integer than amd64 does. This runs unit tests and then the SQL tests there, under qemu-user on Linux.
test-arm64: ARM64 = CGO_ENABLED=0 GOARCH=arm64
test-arm64: ARM64_TEST = $(ARM64) go test -exec qemu-aarch64 -tags checked -vet=off -short -skip '$(SELF_STARTING_TESTS)'
test-arm64:
	$(ARM64_TEST) $(ARM64_PACKAGES)
	$(ARM64_TEST) ./parquetstore -run 'Files$$' -seeds 5
	$(ARM64) go build -tags checked -o bin/chevron-arm64 ./cmd/chevron
	printf '#!/bin/sh\nexec qemu-aarch64 "$(CURDIR)/bin/chevron-arm64" "$$@"\n' >bin/chevron-qemu
	chmod +x bin/chevron-qemu
	CHEVRON_BIN=$(CURDIR)/bin/chevron-qemu $(MAKE) --no-print-directory test-integration \
		TESTFLAGS="-query-timeout 5m -run '^TestSQL\b' -skip '$(LONG_SCRIPTS)|TestSQL/nested/large_values'"

# Installs the stock drivers under .cache/, so it needs Python 3.11 or later, a JDK and Maven.
test-clients:
	integration/clients/run $(TESTFLAGS)

# Installs SeaweedFS, Spark and other writers under .cache/, so it needs micromamba too.
test-lakes:
	integration/lakes/run $(TESTFLAGS)

# Replicas with ADBC and Spark. It uses what the two above install.
test-scaleout:
	integration/scaleout/run $(TESTFLAGS)

lint:
	golangci-lint run --build-tags checked ./...
	cd examples/extension && golangci-lint run ./...
	cd integration && golangci-lint run --build-tags $(INTEGRATION_TAGS) ./...
	$(MAVEN) compile checkstyle:check

# The connector for Spark. It and lint need a JDK and Maven.
spark: $(SPARK_JAR)

$(SPARK_JAR): clients/spark/pom.xml $(shell find clients/spark/src 2>/dev/null)
	$(MAVEN) package

bench:
	@go -C integration build -tags $(INTEGRATION_TAGS) -o ../bin/bench ./bench
	@bin/bench -suite $(SUITE) -scale $(SCALE) $(BENCHFLAGS)

bench-plans:
	@$(MAKE) --no-print-directory bench BENCHFLAGS=-plans

calibrate:
	@$(MAKE) --no-print-directory bench BENCHFLAGS=-calibrate

generate:
	go generate ./...
