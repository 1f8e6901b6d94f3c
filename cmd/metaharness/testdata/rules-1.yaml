format: metaharness.rules/1
codes:
  SHOP_PURGE:
    meaning: the shop's orders are purged
    safer: Archive them instead.
  SHOP_RESTART:
    verdict: WARN
    meaning: the shop is restarted
    safer: Reload it instead.
tools:
  - programs: [shopctl]
    style: getopt
    options: e,env= n,dry-run a,all q,query= f,file=
    ignore_case: true
    computed: ask
    harmless_verbs: list show
    script: [query]
    script_files: [file]
    pass: [--dry-run]
    stop:
      SHOP_PURGE:
        - ... purge|wipe-*
        - orders delete --all !--env=dev|test
        - /^\s*erase\s/
      SHOP_RESTART: [restart !worker $]
examples:
  SHOP_PURGE:
    - shopctl --env prod orders purge
    - shopctl orders delete -a
    - shopctl -q 'ERASE orders'
  SHOP_RESTART: [shopctl restart]
  PACK_UNRESOLVED: [shopctl "$VERB"]
  pass:
    - shopctl orders purge --dry
    - shopctl orders show purge
    - shopctl orders delete --all --env=dev
    - shopctl restart worker
