version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - errorlint
    - gocritic
    - misspell
    - modernize
    - nolintlint
    - unconvert
    - usetesting
    - wastedassign
  settings:
    misspell:
      ignore-rules: [honoured, cancelled]
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [staticcheck], text: 'SA5008.*embed'} # an option of the JSON library that the check doesn't know
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
