# One set of build flags for everything: each other set costs a cold build of several minutes.
export CGO_ENABLED := 0

MODULE := github.com/scheduler-operator/kube-scheduler-operator
BINARY := bin/kube-scheduler-operator
# gRPC's trace pages run templates, for whose sake the linker would keep every exported method: a third of the binary.
BUILD_TAGS := grpcnotrace
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo devel)
IMAGE ?= localhost/kube-scheduler-operator:$(VERSION)
# To an operator that a target starts, IMAGE would mean the scheduler's image.
unexport IMAGE
DIST ?= dist
IMAGE_ARCHIVE ?= $(DIST)/kube-scheduler-operator-image.tar
IMAGE_BINARY = bin/linux-$(shell go env GOARCH)/kube-scheduler-operator
PLATFORMS ?= $(foreach os,linux darwin windows,$(os)/amd64 $(os)/arm64)
ARCHS ?= $(shell go env GOARCH)
PACKAGES ?= ./...
TESTFLAGS ?=
E2EFLAGS ?=
SEED ?= 1
COUNT ?= 300
DURATION ?= 10m
PARTS ?=

# Runs the rest of the line with the Kubernetes binaries, fetched if need be, and the operator just built.
WITH_BINARIES = dir=$$(hack/kube-binaries.sh) && KUBE_BIN_DIR="$$dir" OPERATOR_BIN="$(CURDIR)/$(BINARY)"
BUILD_IMAGE = GOOS= GOARCH= go run ./test/cmd/image -name "$(IMAGE)"

.DEFAULT_GOAL := build
.PHONY: help build image push dist demo sandbox test e2e e2e-ha kind-e2e bench bench-go bench-sandbox bench-preview bench-node chaos fidelity descheduler soak generate upstream verify-generate verify-install verify-compat lint kube-binaries clean bin/sandbox

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-16s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/kube-scheduler-operator
	go build -tags $(BUILD_TAGS) -ldflags "-X $(MODULE)/pkg/internal/kube/version.version=$(VERSION)" -o $(BINARY) ./cmd/kube-scheduler-operator

image: ## Write a loadable image archive into dist/, without a daemon; name it with IMAGE=NAME:TAG
	mkdir -p "$(dir $(IMAGE_ARCHIVE))"
	GOOS=linux $(MAKE) build BINARY=$(IMAGE_BINARY)
	$(BUILD_IMAGE) -binary $(IMAGE_BINARY) -output "$(IMAGE_ARCHIVE)"

push: ## Push the image to the registry that IMAGE=HOST/NAME:TAG names, without a daemon; for several architectures set ARCHS='amd64 arm64'
	for arch in $(ARCHS); do GOOS=linux GOARCH=$$arch $(MAKE) build BINARY=bin/linux-$$arch/kube-scheduler-operator || exit; done
	$(BUILD_IMAGE) $(foreach arch,$(ARCHS),-binary bin/linux-$(arch)/kube-scheduler-operator) -push

dist: ## Write archives for all platforms, images, checksums and a krew manifest into dist/; narrow it with PLATFORMS=linux/amd64
	IMAGE="$(IMAGE)" hack/dist.sh "$(DIST)" "$(VERSION)" $(PLATFORMS)

bin/sandbox:
	go build -o $@ ./test/cmd/sandbox

demo: build bin/sandbox ## Find the cheapest config, apply it, and see a mistake rejected, on a throwaway local cluster
	@$(WITH_BINARIES) exec bin/sandbox demo

sandbox: build bin/sandbox ## Run a throwaway local cluster with the operator until Ctrl-C
	@$(WITH_BINARIES) exec bin/sandbox up

test: build ## Run the tests; narrow them with PACKAGES=./pkg/... or TESTFLAGS='-run Name'
	tools=$$(hack/test-tools.sh) && $(WITH_BINARIES) TEST_TOOLS_DIR="$$tools" go test -count 1 -timeout 60m -parallel 4 $(TESTFLAGS) $(PACKAGES)

# An image of its own keeps a test from overwriting the one in dist/.
e2e kind-e2e bench-node: IMAGE = localhost/kube-scheduler-operator:e2e
e2e e2e-ha kind-e2e bench-node: IMAGE_ARCHIVE = bin/e2e-image.tar

e2e: build image ## Install the image on a real kubelet and test it there; needs root
	tools=$$(hack/test-tools.sh) && TEST_TOOLS_DIR="$$tools" hack/e2e.sh "$(IMAGE)" "$(IMAGE_ARCHIVE)" $(E2EFLAGS)

e2e-ha: build image ## Time pods while the control planes of a kubeadm cluster fail; needs root and haproxy
	hack/e2e-ha.sh "$(IMAGE)" "$(IMAGE_ARCHIVE)" $(E2EFLAGS)

kind-e2e: build image ## Run the tests of e2e on a throwaway kind cluster
	hack/kind-e2e.sh "$(IMAGE)" "$(IMAGE_ARCHIVE)" $(E2EFLAGS)

bench: ## Measure docs/performance.md but for e2e-ha, in about an hour; the last part needs root
	$(MAKE) bench-go
	$(MAKE) bench-sandbox
	$(MAKE) bench-preview
	$(MAKE) bench-node

bench-go: ## Only the Go benchmarks
	go test -p 1 -run '^$$' -bench . -timeout 10m ./pkg/...

bench-sandbox: build ## Only the measurements on the sandbox
	$(WITH_BINARIES) go test -tags bench -count 1 -timeout 30m -v -run '^TestFigures' $(TESTFLAGS) ./test/integration

bench-preview: build ## Only the measurements of preview, drill and recommend; TRACE names a folder with the GPU trace
	$(WITH_BINARIES) go test -tags bench -count 1 -timeout 60m -v -run '^TestFigures' $(TESTFLAGS) ./test/preview

bench-node: build image ## Only the measurements on a real kubelet
	TAGS=bench hack/e2e.sh "$(IMAGE)" "$(IMAGE_ARCHIVE)" -test.run='^TestFigures' $(E2EFLAGS)

chaos: build ## Disturb a sandbox for ten minutes while pods arrive; choose with SEED and DURATION
	$(WITH_BINARIES) go test -tags chaos -count 1 -timeout 60m -v -run '^TestChaos' ./test/integration -args -seed $(SEED) -duration $(DURATION)

fidelity: build ## Hold preview and drill against a real control plane on generated clusters; choose with SEED and COUNT
	$(WITH_BINARIES) go test -count 1 -timeout 0 -v $(TESTFLAGS) ./test/fidelity -args -seed $(SEED) -scenarios $(COUNT)

descheduler: build ## Build the real descheduler, and hold what it empties against the forecast of recommend
	go -C hack/descheduler build -o "$(CURDIR)/bin/descheduler" sigs.k8s.io/descheduler/cmd/descheduler
	$(WITH_BINARIES) go test -tags bench -count 1 -timeout 30m -v -run '^TestTheDescheduler' $(TESTFLAGS) ./test/integration

soak: build ## Preview each safe edit 100 times, six at once, to show that load causes no false finding
	$(WITH_BINARIES) go test -count 1 -timeout 60m -parallel 6 -run '^TestEditsToTheShop' ./test/preview -args -repeats 100

generate: ## Regenerate the deep copies, clients, CRDs, Helm and Kustomize objects and JSON Schema
	hack/generate.sh

upstream: ## Ask each supported minor's kube-scheduler for its feature gates and plugins; needs conda-forge
	hack/upstream.sh

verify-generate: ## Fail if generated files are out of date
	hack/verify-generate.sh

verify-install: ## Run the binaries from go install, a git URL and make dist outside the checkout
	hack/verify-install.sh

verify-compat: build ## Fail if a change breaks what the last release promised; narrow it with PARTS='go surface upgrade'
	$(WITH_BINARIES) hack/verify-compat.sh $(PARTS)

lint: ## Run go vet and golangci-lint
	go vet -tags bench,chaos,compat,ha ./...
	hack/golangci-lint.sh run ./...

kube-binaries: ## Fetch etcd and Kubernetes; choose with KUBE_VERSION, KUBE_FROM_SOURCE=1 or KUBE_BIN_DIR
	@hack/kube-binaries.sh --default

clean: ## Remove what was built in the checkout
	rm -rf bin dist
