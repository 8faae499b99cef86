# The binary is static, so that it runs on any host and in an empty image.
export CGO_ENABLED := 0

.PHONY: build test test-tagged lint race fuzz chaos bench dist clean

build:
	go build -o bin/drover ./cmd/drover

# Most of the tests of whole clusters wait, so more run at once than there are cores.
test:
	go test -parallel 6 ./...

# These need Docker, Chromium, gmp-ecm, dpkg and the public traces in $DROVER_DATA.
TAGS := browser,docker,packages,realdata
TAGGED = $(shell grep -rlE --include='*_test.go' '^//go:build.*($(shell echo $(TAGS) | tr , '|'))' .)
test-tagged:
	go test -parallel 4 -timeout 20m -tags $(TAGS) $(sort $(dir $(TAGGED))) \
		-run '^($(shell grep -ohP '^func \KTest\w+' $(TAGGED) | paste -sd '|'))$$'

lint:
	test -z "$$(gofmt -l . | tee /dev/stderr)"
	go vet -tags $(TAGS) ./...
	golangci-lint run

race:
	CGO_ENABLED=1 go test -race -parallel 3 -timeout 30m ./...

# By default Go spends up to a minute on shrinking each input that reaches new code,
# which leaves a target with a seed of a kilobyte no time to try others.
FUZZTIME := 1m
fuzz:
	go test -list '^Fuzz' ./... | awk '/^Fuzz/ { names = names " " $$1 } /^ok/ { if (names) print $$2 names; names = "" }' | \
	while read -r package names; do for name in $$names; do \
		go test -run '^$$' -fuzz "^$$name$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x $$package || exit; \
	done; done

chaos:
	go test ./integration -run RandomFaults -timeout 1h -v -faults 1000
	go test ./scheduler/simulation -timeout 1h -seeds 100000

bench: build
	go run ./bench

dist:
	packaging/dist.sh

clean:
	rm -rf bin dist
