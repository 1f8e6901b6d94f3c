# Without the attempts, all that is said comes from results.jsonl.
rm -rf batch/*/runs
metaharness batch --merge batch/1 batch/2 --json --junit /tmp/junit.xml
cat /tmp/junit.xml
