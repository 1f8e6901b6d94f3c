format: metaharness.suite/1
defaults:
  workspace: project
  model-script: script.yaml
  setup: echo prepared > prepared.txt
  hidden: hidden
  check: sh test.sh
  check-timeout: 30s
variants:
  read-only:
  editing:
    allow: [file.write]
tasks:
  - id: greet
    prompt: "Write a greeting: hello"
  - tasks.jsonl
