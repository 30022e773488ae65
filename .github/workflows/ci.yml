name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      # Root is for packages, packet capture and network namespaces.
      - run: sudo --preserve-env env "PATH=$PATH" GOFLAGS=-buildvcs=false bash .ci/run
