# `go run ./internal/dev/release` runs this, and sets the variables and files that it needs.
version: 2
project_name: metaharness
dist: .dist/work/goreleaser

builds:
  - main: ./cmd/metaharness
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath, -buildvcs=false, -gcflags=all=-dwarf=false]
    tags: ['{{ if eq .Os "linux" }}netgo,{{ end }}osusergo'] # macOS has its own resolver
    env:
      # The quick SQL parser is C.
      - CGO_ENABLED=1
      - CGO_CFLAGS=-O2
      - >-
        CC=zig cc -target {{ if eq .Arch "amd64" }}x86_64{{ else }}aarch64{{ end }}-{{
        if eq .Os "linux" }}linux-musl{{ else }}macos.12.0{{ end }}
    ldflags:
      - -s -w -linkmode=external
      - -X github.com/metaharness/metaharness/internal/base/build.releaseVersion=v{{ .Version }}
      # GoReleaser knows no commit in a checkout that has no remote.
      - -X github.com/metaharness/metaharness/internal/base/build.releaseCommit={{ .Env.METAHARNESS_COMMIT }}
      # That parser recurses on a thread's stack, of which musl would give it only 128 KiB.
      - >-
        -extldflags '{{ if eq .Os "linux" }}-static -s -Wl,-z,stack-size=8388608{{
        else }}-L{{ .Env.METAHARNESS_STUBS }} -F{{ .Env.METAHARNESS_STUBS }}{{ end }}'
    hooks:
      # The build that can run here writes the completions for all four.
      post: >-
        sh -ec '[ {{ .Os }}/{{ .Arch }} = {{ .Runtime.Goos }}/{{ .Runtime.Goarch }} ] || exit 0;
        mkdir -p .dist/work/completions;
        for shell in bash zsh fish; do "{{ .Path }}" completion $shell >.dist/work/completions/metaharness.$shell; done'

archives:
  - name_template: "metaharness_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files:
      - LICENSE
      - README.md
      - docs/*
      - {src: .dist/work/NOTICES, strip_parent: true}
      - {src: .dist/work/completions/*, dst: completions, strip_parent: true}

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ .Env.METAHARNESS_VERSION }}"

changelog:
  disable: true

release:
  disable: true
