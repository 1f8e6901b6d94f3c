#!/bin/sh
# Stands in for Claude Code where a verb only asks its version or has it change its own settings.
case $1 in
--version) echo "2.1.240 (Claude Code)" ;;
mcp) printf '%s\n' "$@" >>/tmp/asked ;;
esac
exit 0
