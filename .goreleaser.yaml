version: 2
project_name: kafkatap

before:
  hooks:
    - go run -tags manpages ./cmd/kafkatap extras .extras

builds:
  - main: ./cmd/kafkatap
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X kafkatap/internal/cli.version={{ .Version }} -X kafkatap/internal/cli.commit={{ .FullCommit }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - wrap_in_directory: true
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README.md
      - docs/**/*
      - docs/*.*
      - { src: .extras/man/*, dst: man }
      - { src: .extras/completions/*, dst: completions }

nfpms:
  - formats: [deb]
    maintainer: The kafkatap authors
    description: Kafka protocol sniffer and transparent proxy
    license: MIT
    section: net
    contents:
      - { src: .extras/man/*, dst: /usr/share/man/man1/ }
      - { src: .extras/completions/kafkatap.bash, dst: /usr/share/bash-completion/completions/kafkatap }
      - { src: .extras/completions/kafkatap.zsh, dst: /usr/share/zsh/vendor-completions/_kafkatap }
      - { src: .extras/completions/kafkatap.fish, dst: /usr/share/fish/vendor_completions.d/kafkatap.fish }
      - { src: LICENSE, dst: /usr/share/doc/kafkatap/copyright }
      - { src: README.md, dst: /usr/share/doc/kafkatap/README.md }
      - { src: docs, dst: /usr/share/doc/kafkatap/docs, type: tree }

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ .Version }}+{{ .ShortCommit }}"

changelog:
  disable: true

release:
  disable: true
