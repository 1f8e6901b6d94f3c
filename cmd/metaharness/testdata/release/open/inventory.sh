cd project
rm -r ../claude/settings.json .claude
mkdir -p ../claude/skills/deploy/ .claude/commands .claude/agents .claude/skills/kit/.claude-plugin
mkdir -p ../claude/projects/-tmp-metaharness-sample-project/memory
echo "Remember this." >../claude/projects/-tmp-metaharness-sample-project/memory/MEMORY.md
echo "Deploy to staging." >../claude/skills/deploy/SKILL.md
echo "Deploy to production." >.claude/commands/deploy.md
echo '{"name": "kit", "version": "1.0.0"}' >.claude/skills/kit/.claude-plugin/plugin.json
printf -- '---\nname: tester\ndescription: Tests.\n---\nTest.\n' >.claude/agents/tester.md
echo '{"hooks": {"Stop": [{"matcher": "*", "hooks": [{"type": "command", "command": "true"}]}]}}' >.claude/settings.json
echo "See @more.md" >CLAUDE.md
echo "Be brief." >more.md
metaharness inventory claude --vendor-version 2.1.240 --json
