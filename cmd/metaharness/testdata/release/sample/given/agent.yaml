- thinking: A note first.
  call: {op: file.write, path: notes.txt, content: "one\n"}
- call: {op: shell, command: echo deploy}
- call: {op: file.write, path: locked.txt, content: "two\n"}
- text: Done.
