. /opt/release/common.sh
# A run's own codes are constants of package protocol, which .ci/check-api holds.
code() {
	echo "$*: $(exits metaharness "$@" | tail -n 1)"
}
code no-such-verb
code run claude --no-such-flag
code check --shell true
code check --policy /dev/null --shell 'git push --force'
code check --policy no-such-file --shell true
code exec -- sh -c 'exit 7'
code exec -- sh -c 'kill $$'
code exec -- no-such-program
code exec --enforce --policy given/policy.yaml -- touch locked.txt
code proxy mcp -- no-such-program
code approve no-such-id
code unprotect no-such-server --vendor-bin /opt/release/stand-in.sh
