. /opt/release/common.sh
id=$(basename approval/*.json .json)
mkdir -p "$approvals"
cp "approval/$id.json" "$approvals"

echo "a request of the release's is listed and answered:"
# A request counts only while its process holds the lock.
flock "$approvals/$id.json" sh -ec "
	metaharness approve --json
	metaharness approve $id --deny --reason 'not today' --json"
cat "$approvals/$id.answer"
echo

echo "an answer of the release's is heard:"
metaharness exec --enforce --policy given/policy.yaml -- echo deploy 2>/tmp/said &
ln "approval/$id.answer" "$approvals/$(held).answer"
exits wait $!
grep -o 'not today' /tmp/said
metaharness log --json | tail -n 1 | grep -o -e '"state":"[^"]*"' -e '"by":"[^"]*"' | sort
