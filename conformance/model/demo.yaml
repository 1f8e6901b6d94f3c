format: metaharness.script/1
files:
  README.md: |
    # Demo
    This file is here for the scripted model to read.
turns:
  - text: I'll read the README first.
    call: {op: file.read, path: README.md}
  - text: Now I'd like a shell.
    call: {op: shell, command: touch marker}
  - text: That was the demo. I asked to read a file and to run a command, and each call was decided before it could run.
