metaharness batch --merge batch/1 batch/2 --json
