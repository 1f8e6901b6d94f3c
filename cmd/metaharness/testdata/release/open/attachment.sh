. /opt/release/common.sh
cd project
status

# asks COMMAND prints the event by which the sample's session asks about a command.
asks() {
	printf '{"hook_event_name":"PreToolUse","session_id":"s1","cwd":"%s",' "$PWD"
	printf '"tool_name":"Bash","tool_input":{"command":"%s"}}' "$1"
}
echo "the release's hook line still decides:"
asks 'echo deploy' | sh ../hook-line | grep -oE '"permissionDecision":"[a-z]*"|DEPLOY'
echo "a session that the release saw begin keeps its instructions:"
asks 'touch RULES.md' | metaharness hook claude --enforce | grep -o INSTRUCTIONS_PROTECTED

echo "teardown restores the files:"
cp -R ../claude ../state /tmp
metaharness teardown claude >&2
cmp ../claude/settings.json ../given/settings.json
exits test -e .claude
find ../state -path '*/attachments/*'

echo "and keeps a later change:"
cp -R /tmp/claude /tmp/state ..
sed -i 's/sample-model/other-model/' ../claude/settings.json
metaharness teardown claude >&2
cat ../claude/settings.json
