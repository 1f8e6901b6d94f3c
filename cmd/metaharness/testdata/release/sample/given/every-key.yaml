# Every key of a suite. No agent gets to work, and each run's digest still covers all its keys.
format: metaharness.suite/1
defaults:
  kind: claude
  prompt: Look around
  hermetic: on
  setup: exit 1
  setup-timeout: 1m
  model-script: greeter.yaml
variants:
  plain:
tasks:
  - id: limits
    workspace: /tmp/repository
    ref: main
    keep-workspace: true
    hidden: hidden
    check: sh test.sh
    check-timeout: 2m
    allow: [shell, file.edit]
    offer: [shell, file.read, file.edit, dir.list, search, task.todo]
    add-dir: [project]
    decisions: frame
    policy: policy.yaml
    enforce: true
    model: sample-model
    effort: low
    max-turns: 3
    max-budget-usd: 0.5
    timeout: 5m
    idle-timeout: 4m
    decision-timeout: 3m
    approval-timeout: 2m
  - id: inputs
    prompt-file: prompt.txt
    frame: ../frames/minimal.json
    context: [prompt.txt]
    env: [MODE=test]
    mcp-config: [../project/.mcp.json]
    plugin-dir: [/tmp/plugin]
    output-schema: answer.json
    partial: true
    session: false
    install: false
    vendor-bin: /tmp/claude
  - id: endpoint
    model-script: null
    model-endpoint: http://127.0.0.1:9
    credentials: none
    vendor-cmd: /tmp/claude --sample
  - id: confined
    sandbox: true
    mount: [project]
    allow-host: [example.invalid]
  - {id: in-place, cwd: project, setup: null}
  - {id: resumed, resume: ../record, setup: null}
  - tasks.jsonl
