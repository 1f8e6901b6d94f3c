. /opt/release/common.sh
installed
cp /opt/release/stand-in.sh /tmp/claude
mkdir -p /tmp/plugin/.claude-plugin
echo '{"name": "sample"}' >/tmp/plugin/.claude-plugin/plugin.json
git init -q -b main /tmp/repository
GIT_AUTHOR_DATE=2020-01-01T00:00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00:00Z \
	git -C /tmp/repository -c user.name=sample -c user.email=sample@example.invalid commit -q --allow-empty -m first

exits metaharness batch given/every-key.yaml --out /tmp/out --jobs 2 | tail -n 1
sed 's/.*"task":"\([^"]*\)".*"digest":"\([^"]*\)".*/\1 \2/' /tmp/out/results.jsonl | sort
