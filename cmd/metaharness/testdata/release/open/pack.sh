metaharness verify pack --json
