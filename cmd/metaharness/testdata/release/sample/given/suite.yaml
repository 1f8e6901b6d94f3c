format: metaharness.suite/1
defaults: {workspace: project, model-script: greeter.yaml}
variants:
  read-only:
  editing: {allow: [file.write]}
tasks:
  - {id: greet, prompt: Write a greeting, setup: echo ready, hidden: hidden, check: sh test.sh}
