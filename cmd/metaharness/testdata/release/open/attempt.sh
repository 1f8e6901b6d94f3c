. /opt/release/common.sh
installed
# A new start makes the results from the attempts alone, and repeats no run.
for shard in 1 2; do
	rm "batch/$shard/results.jsonl"
	metaharness batch given/suite.yaml --shard $shard/2 --out batch/$shard --max-budget-usd 5 >&2
	cat "batch/$shard/results.jsonl"
done
ls -d batch/*/runs/*/*/*
cat batch/*/runs/*/*/*/attempt.json
