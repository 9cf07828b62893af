version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - intrange
    - makezero
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    errcheck:
      # Closing what was only read, and writing to a terminal, have no failure to act on.
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
        - (io.Closer).Close
        - (io.ReadCloser).Close
    misspell:
      locale: UK
      # The names of HTTP, CSS, other products' fields and the interface are American.
      ignore-rules: [authorization, unauthorized, color, center, generalize, anonymize, dialogs, normalize, behavior, organization]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      - linters: [errcheck]
        source: "^\\s*defer .*(Close|RemoveAll)\\("
      # Tests dot-import the test kit.
      - linters: [revive]
        path: _test\.go$
        text: dot-imports

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
