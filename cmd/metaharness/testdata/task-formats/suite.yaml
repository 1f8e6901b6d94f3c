format: metaharness.suite/2
defaults: {prompt: Write a greeting, check: grep hello greeting}
tasks:
  - {id: greet, solution: echo hello > greeting, tags: [easy], metadata: {year: 2026}}
  - {id: unsolved}
