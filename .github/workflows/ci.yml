name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  make:
    name: ${{ matrix.targets }} (${{ matrix.os }})
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest]
        # check-exercises runs the solutions.
        targets: [test, lint vet, notebooks check-exercises SOLUTIONS=, cross dist]
        include:
          - os: macos-latest
            targets: test notebooks SOLUTIONS=
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: make ${{ matrix.targets }}

  xla:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - run: make build && bin/odelab setup xla
      - run: make test
        env:
          GOMLX_BACKEND: xla:cpu
