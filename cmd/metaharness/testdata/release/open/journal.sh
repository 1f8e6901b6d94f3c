. /opt/release/common.sh
metaharness log --json
metaharness log --tree --json
metaharness log --would-block --json
metaharness log --surface exec,proxy --verdict BLOCK --json
metaharness verify --json
metaharness verify --checkpoint earlier-checkpoint --json

echo "an edit is found:"
cp -R state/metaharness/journal /tmp/edited
sed -i 's/not today/any time!/; s/notes.txt/other.txt/' /tmp/edited/entries.jsonl
exits metaharness verify /tmp/edited | tail -n 1

echo "it goes on under the same key, and keeps all that it had:"
cp state/metaharness/journal/checkpoint state/metaharness/journal/key.pub /tmp
metaharness log --json >/tmp/before
metaharness exec -- true
metaharness log --json >/tmp/after
head -n "$(wc -l </tmp/before)" /tmp/after | cmp - /tmp/before
tail -n 2 /tmp/after | grep -o '"seq":[0-9]*'
exits metaharness verify --key /tmp/key.pub --checkpoint /tmp/checkpoint | tail -n 1
exits metaharness verify record | tail -n 1
