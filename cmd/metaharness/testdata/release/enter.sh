#!/bin/sh
# enter.sh BIN SAMPLE [BWRAP-FLAG…] COMMAND…
#
# Runs a command with the programs in BIN, in the folder SAMPLE. Stored files name absolute paths, and some are
# named by a path's digest, so SAMPLE always appears at one place. The command gets no network, and none of the
# machine's /etc, home or environment.
set -eu
bin=$1 sample=$2 at=/tmp/metaharness-sample
shift 2
exec env -i "$(command -v bwrap)" --unshare-all --die-with-parent --hostname sample \
	--ro-bind /usr /usr --ro-bind /bin /bin --ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64 \
	--proc /proc --dev /dev --tmpfs /tmp --tmpfs /etc \
	--ro-bind "$bin" /opt/bin --ro-bind "$(cd "$(dirname "$0")" && pwd)" /opt/release \
	--bind "$sample" $at --chdir $at \
	--setenv PATH /opt/bin:/usr/bin:/bin --setenv LANG C.UTF-8 --setenv TZ UTC --setenv USER sample \
	--setenv HOME $at/home --setenv CLAUDE_CONFIG_DIR $at/claude \
	--setenv XDG_STATE_HOME $at/state --setenv XDG_CACHE_HOME $at/cache \
	--setenv GORACE 'halt_on_error=1 atexit_sleep_ms=0' "$@"
