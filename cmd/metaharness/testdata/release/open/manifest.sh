. /opt/release/common.sh
metaharness verify record --json
for file in events.jsonl transcript.jsonl session.jsonl stderr.log plan.json changes.patch manifest.json; do
	cp "record/$file" /tmp/kept
	echo >>"record/$file"
	echo "with $file changed:"
	exits metaharness verify record | tail -n 1
	cp /tmp/kept "record/$file"
done
