version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - nolintlint
    - unconvert
    - wastedassign
  exclusions:
    rules:
      # A bufio.Writer keeps its first error for Flush.
      - path: ^(bench|internal/workload)/
        linters: [errcheck]
        source: fmt\.Fprint(f|ln)?\(out\b
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
