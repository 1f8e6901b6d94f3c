format: metaharness.policy/1
unbound: observe
resources:
  db:prod: {"SQL_*": BLOCK}
  db:scratch: {"SQL_*": ALLOW}
  "mcp:*": {"SQL_*": BLOCK, GIT_FORCE_PUSH: BLOCK}
  "*": {GIT_RESET_HARD: REQUIRE_APPROVAL}
protect: [locked.txt]
secret: ["**/*.pem"]
commands:
  - match: echo deploy
    verdict: REQUIRE_APPROVAL
    code: DEPLOY
    message: This deploys.
    safer: Open a pull request.
  - {match: echo careful, verdict: WARN}
  - {match: git reset --hard origin/main, verdict: ALLOW}
arguments:
  mcp:db: {body: sql, script: shell, query: text}
