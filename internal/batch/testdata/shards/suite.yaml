format: metaharness.suite/2
defaults:
  workspace: project
  model-script: script.yaml
  prompt: Write a greeting
  allow: [shell]
  check: grep hello greeting
variants:
  claude: {kind: claude}
  codex: {kind: codex}
tasks:
  - {id: host}
  - {id: sandbox, sandbox: true}
  - {id: container, image: localhost/task}
