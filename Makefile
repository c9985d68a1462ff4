# "make", "make demo" and "make test" need only Go, make, bash and the usual
# Unix tools. "make help" lists the targets.

SHELL := bash
.SHELLFLAGS := -eu -o pipefail -c

PREFIX ?= /usr/local
export CGO_ENABLED := 0
# .ci/run, "make proto" and "make apidiff" install their tools here.
export PATH := $(CURDIR)/.tools/bin:$(PATH)

sources = $(shell find . -name '.?*' -prune -o -type f \( $(1) \) -print)

.PHONY: build demo test test-full test-race test-partition lint apidiff sim chaos bench proto install dist clean help

build: ## build bin/mrmini
	go build -o bin/mrmini ./cmd/mrmini

demo: build ## kill a tracker in the middle of a word count, and watch the recovery
	@scripts/demo.sh

# "make lint" runs vet.
GO_TEST := go test -vet=off -timeout 30m

test: ## run the tests
	$(GO_TEST) -short ./...

# The packages whose tests do more without -short.
LONGER = $(filter-out ./internal/e2e/,$(sort $(dir $(shell \
	grep -lE 'testing\.Short|testutil/(proptest|s3test|browsertest)' $(call sources,-name '*_test.go')))))

# These tests often wait, so the detector's build goes on beside them. They take turns
# themselves, or they would starve the jobs' tasks, which run at a low priority.
# E2E_FLAGS=-namespaces adds the slow tests that "make test-partition" has too.
test-full: ## run what "make test" leaves out: the slow tests, fresh seeds and the race detector
	CGO_ENABLED=1 nice -n 19 go build -race ./cmd/mrmini ./internal/testutil/... & \
		trap wait EXIT; $(GO_TEST) -count=1 -run '^TestSlow' ./internal/e2e $(E2E_FLAGS); \
		$(GO_TEST) -count=1 -skip '^TestSeeds$$' $(LONGER)
	$(MAKE) --no-print-directory test-race

# The detector slows everything several times, so it gets the packages in which goroutines
# share state, and the busiest of the tests with real processes, two at a time.
RACED_PACKAGES := ./hdfsmini/... ./jobtracker ./jobtracker/internal/mapoutputs ./tasktracker/... \
	./internal/{replicate,rpc,base/procgroup,base/rungroup} ./internal/mapred/{shuffle,storage/s3,unpack,workerproc} \
	./worker/internal/{engine,script} ./cmd/mrmini/internal/{client,embedded,fscmd}
RACED := ^Test(Chaos|Masters|AFrozen|JobTrackerKilled|CommandsOutlast|AHostIsRetired)
test-race: export CGO_ENABLED := 1
test-race: export GORACE := atexit_sleep_ms=0
test-race:
	$(GO_TEST) -count=1 -race -short -skip '^TestNoFailingCall' $(RACED_PACKAGES)
	$(GO_TEST) -count=1 -race -short -parallel 2 -run '$(RACED)' ./internal/e2e -chaos.jobs=5

test-partition: ## run jobs on network namespaces, also through sshd and Slurm (needs those, root and iproute2)
	$(GO_TEST) -count=1 -v -run '^Test(Slow)?Hosts' ./internal/e2e -namespaces

# The compiler and the linters are quicker with more memory.
lint: export GOGC := 400
# Cached findings name the checkout that they came from, and escape their exclusions in another.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.golangci_cache
lint: ## check Go, shell and Python sources (.ci/run installs the linters)
	@unformatted=$$(gofmt -l $(call sources,-name '*.go')); [[ -z $$unformatted ]] || { echo "run gofmt -w on: $$unformatted"; exit 1; }
	go vet ./...
	golangci-lint run ./...
	go run -exec 'env GOOS=darwin GOARCH=arm64' ./scripts/vet ./...
	shellcheck .ci/run $(call sources,-name '*.sh')
	ruff check .
	ruff format --check .
	printf '%s\n' $(call sources,-name '*.py') | xargs -n 1 mypy --strict --no-error-summary

# Pinned, since scripts/released-api is in this version's format.
APIDIFF := golang.org/x/exp/cmd/apidiff@v0.0.0-20261211212107-2c960c75c82f
apidiff: ## check that the public Go API is compatible with the last release
	GOBIN='$(CURDIR)/.tools/bin' go install $(APIDIFF)
	scripts/apidiff.sh

sim: ## simulate the scheduler under faults; ARGS may have -seeds N, -seed FIRST and -story
	go test -count=1 -v -timeout 0 -run '^TestSeeds$$' ./jobtracker/internal/sim -seeds 10000 $(ARGS)

JOBS ?= 200
MASTERS ?= 3
chaos: ## run JOBS jobs on a real cluster under faults; MASTERS is 3 or 1; SEED repeats a schedule
	go test -count=1 -v -timeout 0 -run '^TestChaos$$' ./internal/e2e -chaos.jobs=$(JOBS) -chaos.masters=$(MASTERS) -chaos.seed=$(or $(SEED),$$RANDOM)

bench: build ## compare mrmini with each installed peer; ARGS=-help lists the options
	go run ./scripts/bench $(ARGS)

proto: ## remake the code in proto/ from its .proto files (needs buf)
	GOBIN='$(CURDIR)/.tools/bin' go install google.golang.org/protobuf/cmd/protoc-gen-go
	GOBIN='$(CURDIR)/.tools/bin' go install google.golang.org/grpc/cmd/protoc-gen-go-grpc@v1.6.2
	cd proto && buf generate

install: build ## install mrmini and its shell completions under PREFIX
	@scripts/install.sh '$(DESTDIR)$(PREFIX)'

dist: ## write release archives and their checksums to dist/
	@scripts/dist.sh

clean: ## remove what build and dist wrote
	rm -rf bin dist

help: ## list the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-16s%s\n", $$1, $$2 }' $(MAKEFILE_LIST)
