format: metaharness.script/1
files:
  docs/a.txt: "one\n"
turns:
  - thinking: Where to begin?
    text: yes
    delay: 20ms
    calls:
      - {op: file.read, path: docs/a.txt, input: {limit: 10}}
      - {op: file.write, path: b.txt, content: ""}
      - {op: file.edit, path: docs/a.txt, old: one, new: 007}
      - {op: dir.list, path: docs, pattern: "*.txt"}
      - {op: search, pattern: one, path: docs}
      - {op: web.read, url: "https://example.invalid", prompt: Sum it up.}
      - {op: skill.load, skill: review}
      - {op: task.todo, todos: [first]}
      - {op: mcp.call, server: db, tool: query, input: {rows: [1, true, null]}}
      - {tool: NotebookEdit, input: {cell: "1"}}
  - call: {op: shell, command: "echo {n}"}
    repeat: 3
  - call:
      op: subagent.spawn
      prompt: Look around.
      turns: [{text: Nothing here.}]
  - error: 529
  - error: {status: 400, message: prompt is too long}
  - cut: true
