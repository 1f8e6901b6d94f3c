format: metaharness.policy/1
unbound: observe
resources:
  db:prod:
    SQL_*: BLOCK
  tool:Bash:
    TF_STATE_COMMAND: WARN
    K8S_DELETE: BLOCK
protect: [locked.txt, infra/**]
secret: [~/keys]
commands:
  - match: kubectl delete
    verdict: REQUIRE_APPROVAL
    code: K8S_DELETE
    message: it deletes from the cluster
    safer: Remove the manifest in a pull request.
arguments:
  mcp:db: {body: sql}
