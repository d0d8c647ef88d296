# The product is pure Go. The integration module links DuckDB, so it needs a C compiler.
INTEGRATION_TAGS := duckdb_arrow

# make bench bench-plans SUITE=tpcds SCALE=1 BENCHFLAGS='-clients 16'; BENCHFLAGS=-h lists the flags.
SUITE ?= tpch
SCALE ?= 1

.PHONY: build test test-unit test-integration test-clients test-lakes lint bench bench-plans generate

build:
	CGO_ENABLED=0 go build -o bin/chevron ./cmd/chevron

test: test-unit test-integration

test-unit:
	CGO_ENABLED=0 go test -tags checked ./...

# Go's test cache cannot see the server that these tests build, hence -count=1.
# make test-integration TESTFLAGS='-run TestSQL/basics -update'
test-integration:
	go -C integration test -tags $(INTEGRATION_TAGS) -count=1 . $(TESTFLAGS)

# Installs the stock drivers under .cache/, so it needs Python 3.11 or later, a JDK and Maven.
test-clients:
	integration/clients/run $(TESTFLAGS)

# Installs SeaweedFS, Spark and other writers under .cache/, so it needs micromamba too.
test-lakes:
	integration/lakes/run $(TESTFLAGS)

lint:
	golangci-lint run --build-tags checked ./...
	cd integration && golangci-lint run --build-tags $(INTEGRATION_TAGS) ./...

bench:
	@go -C integration build -tags $(INTEGRATION_TAGS) -o ../bin/bench ./bench
	@bin/bench -suite $(SUITE) -scale $(SCALE) $(BENCHFLAGS)

bench-plans:
	@$(MAKE) --no-print-directory bench BENCHFLAGS=-plans

generate:
	go generate ./...
