version: 2
project_name: belay

before:
  hooks:
    - scripts/package-files.sh

builds:
  - main: ./cmd/belay
    env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
    # A snapshot keeps its paths, so that it reuses what other builds have compiled.
    flags: ["-trimpath={{ not .IsSnapshot }}"]
    ldflags: ["-s -w -X main.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    wrap_in_directory: true
    files:
      - LICENSE
      - README*
      - docs/*
      - {src: .cache/package/NOTICES, dst: ., strip_parent: true}
      - {src: .cache/package/completions/*, dst: completions, strip_parent: true}

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    description: |-
      Take a coding task to a verified patch, on the cheapest engine that can
      belay gives a task to the cheapest engine that might solve it, checks the
      result in a sandbox, climbs to stronger engines within a budget, and returns
      a patch with a receipt.
    homepage: https://github.com/belay/belay
    maintainer: The belay authors <maintainers@users.noreply.belay.example>
    license: MIT
    section: devel
    dependencies: [git, bubblewrap]
    recommends: [ca-certificates]
    mtime: "{{ .CommitDate }}"
    contents:
      - {src: LICENSE, dst: /usr/share/doc/belay/copyright}
      - {src: .cache/package/NOTICES, dst: /usr/share/doc/belay/NOTICES}
      - {src: docs/*, dst: /usr/share/doc/belay/docs}
      - {src: .cache/package/completions/belay.bash, dst: /usr/share/bash-completion/completions/belay}
      - {src: .cache/package/completions/belay.zsh, dst: /usr/share/zsh/vendor-completions/_belay}
      - {src: .cache/package/completions/belay.fish, dst: /usr/share/fish/vendor_completions.d/belay.fish}

checksum:
  name_template: checksums.txt

release:
  draft: true
