version: "2"

run:
  tests: true
  # Wait for another run on this machine, rather than fail.
  allow-serial-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - unparam
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      # Unchecked errors of Close, Flush, printing and the like.
      - std-error-handling
    rules:
      # A test helper reads better with a parameter than with a hidden constant.
      - path: _test\.go
        linters: [unparam]
      # Karpenter takes no other recorder.
      - path: karpenter_test\.go
        text: GetEventRecorderFor is deprecated
        linters: [staticcheck]

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
