# What write.sh and the scripts in open/ share.

approvals=$XDG_STATE_HOME/metaharness/approvals

# held waits for a call to be held, and prints its id.
held() {
	for _ in $(seq 1200); do
		metaharness approve --json | sed -n 's/^ *"id": "\(.*\)",$/\1/p' | grep . && return
		sleep 0.05
	done
	return 1
}

# exits COMMAND… prints the exit code after the output.
exits() {
	code=0
	"$@" || code=$?
	echo "exit $code"
}

# installed puts stand-in.sh in the vendor's place, padded to the size that the install's manifest has.
installed() {
	pin=$XDG_CACHE_HOME/metaharness/claude/2.1.240
	cp /opt/release/stand-in.sh "$pin/claude"
	chmod 700 "$pin/claude"
	truncate -s "$(sed 's/.*"size":\([0-9]*\).*/\1/' "$pin/metaharness-install.json")" "$pin/claude"
}

# reported DIR… prints the data that a report of these folders holds.
reported() {
	metaharness report "$@" -o /tmp/report.html --json
	sed -n 's|^<script type="application/json" id="[^"]*">\(.*\)</script>$|\1|p' /tmp/report.html
}

# status leaves out the time of the last event, which is that of a file.
status() {
	metaharness status --json | sed 's/"hook_last_fired": "[^"]*"/"hook_last_fired": "once"/'
}
