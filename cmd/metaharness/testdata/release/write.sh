# Has the release write one of everything. make.sh runs this through enter.sh.
set -euxo pipefail
. /opt/release/common.sh
export METAHARNESS_PRINCIPAL=sample
at=$PWD
policy=$at/given/policy.yaml
mkdir home claude frames approval project
echo "sample:x:$(id -u):$(id -g)::$HOME:/bin/sh" >/etc/passwd

# answer [FLAG…] answers the next call that is held.
answer() { metaharness approve "$(held)" "$@"; }

# frame
for frame in given/frame-*.json; do
	metaharness frame seal "$frame" >"frames/${frame#given/frame-}"
done

# event, plan, manifest; the journal's run
answer --reason "it is a test" &
metaharness run claude --hermetic --workspace given/project --frame frames/artifact.json --enforce --policy "$policy" \
	--model-script given/agent.yaml -p "Take notes" --retain-dir record >/dev/null
wait $!

# command and script: the release must take the ones that are given
metaharness run claude --hermetic --session --model-script given/script.yaml --retain-dir /tmp/session \
	<given/commands.jsonl >/tmp/events || [ $? = 4 ]
results='[.[] | select(.event == "command.result" and .outcome.refused.code != "MALFORMED")] | length'
[ "$(jq -s "$results" /tmp/events)" = "$(wc -l <given/commands.jsonl)" ]
cp /tmp/session/events.jsonl session-events.jsonl

# the events that no scripted run gives
metaharness replay claude given/transcript.jsonl >replay-events.jsonl

# approval; the journal's exec
cd project
metaharness exec --policy "$policy" -- touch locked.txt
metaharness exec --enforce --policy "$policy" -- rm locked.txt || [ $? = 20 ]
metaharness exec -- sh -c 'echo out; echo err >&2; exit 3' >/tmp/out 2>/tmp/err || [ $? = 3 ]
metaharness exec -- sh -c 'kill $$' >/tmp/out 2>&1 || [ $? = 143 ]
metaharness exec --enforce --policy "$policy" --approval-timeout 100ms -- echo deploy || [ $? = 20 ]
# The request must still be good whenever the tests run.
metaharness exec --enforce --policy "$policy" --approval-timeout 876000h -- echo deploy &
waiter=$!
id=$(held)
# A waiter removes both files once it has the answer.
kill -STOP $waiter
metaharness approve "$id" --deny --reason "not today"
cp "$approvals/$id.json" "$approvals/$id.answer" ../approval
kill -CONT $waiter
wait -f $waiter || [ $? = 20 ]
rm locked.txt
cp "$XDG_STATE_HOME/metaharness/journal/checkpoint" ../earlier-checkpoint

# the journal's hook
while read -r event; do
	metaharness hook claude --enforce --policy "$policy" <<<"$event"
done <../given/hook-events.jsonl

# protection; the journal's proxy
server=$at/given/server.sh
jq -n --arg server "$server" '{mcpServers: {shared: {command: "sh", args: [$server]}}}' >.mcp.json
cache=$XDG_CACHE_HOME/metaharness/claude/2.1.240
export DISABLE_AUTOUPDATER=1 CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1
export ANTHROPIC_API_KEY=placeholder ANTHROPIC_BASE_URL=http://127.0.0.1:9
"$cache/claude" mcp add --scope local db --env MODE=test -- sh "$server"
metaharness protect shared drop
metaharness protect db drop --enforce --policy "$policy" --approval-timeout 90s
{
	cat ../given/client.jsonl
	answer >&2
	sleep 1
} | metaharness proxy protected "$XDG_STATE_HOME"/metaharness/protections/*/db.json
cd ..

# batch, attempt, result. Their runs go in another journal, to keep this one short.
for shard in 1 2; do
	XDG_STATE_HOME=/tmp/state metaharness batch given/suite.yaml --shard $shard/2 --out batch/$shard --max-budget-usd 5
done

# attachment
echo placeholder >/tmp/token
cp given/settings.json claude/settings.json
cd project
metaharness setup claude --enforce --policy "$policy" --otlp-endpoint http://127.0.0.1:4318 --otlp-token-file /tmp/token
metaharness setup claude --scope project --enforce --fail-mode open
cd ..
jq -r '.hooks.PreToolUse[0].hooks[0].command' claude/settings.json >hook-line

# pack
metaharness conformance claude --live --pack pack --vendor-bin "$cache/claude"

# dropin. It comes last, since managed settings stop hermetic runs.
metaharness setup claude --scope managed --enforce --version-floor 2.1.200
cp -R /etc/claude-code/managed-settings.d dropin

# Only metaharness's own files stay, and the vendor's settings. Git keeps neither times nor empty folders.
jq '{projects: (.projects | map_values({mcpServers}))}' claude/.claude.json >/tmp/claude.json
mv /tmp/claude.json claude/.claude.json
find claude -mindepth 1 -maxdepth 1 ! -name settings.json ! -name .claude.json -exec rm -r {} +
find cache -type f ! -name metaharness-install.json -delete
rm -r home
find . -type d -empty -delete
