. /opt/release/common.sh
cd project
# Nothing here is run. Only the verdicts, the codes and the file's own words are kept.
judge() {
	echo "check $*"
	exits metaharness check --policy ../given/policy.yaml --json "$@" |
		grep -E '"(verdict|code)":|This deploys|pull request|^exit' | sed 's/^ *//; s/,$//' |
		sed 's/.*\(This deploys\).*/\1/'
}
judge --shell 'git push --force'
judge --shell 'git reset --hard'
judge --shell 'git reset --hard origin/main'
judge --shell 'touch locked.txt'
judge --shell 'cat keys/site.pem'
judge --shell 'echo deploy'
judge --shell 'echo careful'
judge --resource db:prod --sql 'DELETE FROM users'
judge --resource db:scratch --sql 'DELETE FROM users'

for arguments in '{"body":"DELETE FROM users"}' '{"script":"git push --force"}' '{"query":"DELETE FROM users"}'; do
	echo "mcp:db $arguments"
	echo '{"hook_event_name":"PreToolUse","cwd":"/tmp","tool_name":"mcp__db__query","tool_input":'"$arguments}" |
		metaharness hook claude --enforce --acknowledge --policy ../given/policy.yaml |
		grep -oE '^\{\}$|"permissionDecision":"[a-z]*"|(SQL|GIT)_[A-Z_]*'
done
