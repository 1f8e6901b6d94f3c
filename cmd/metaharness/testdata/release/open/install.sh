. /opt/release/common.sh
installed
# There is no network, so this succeeds only by the manifest.
metaharness install claude --version 2.1.240 --json
truncate -s 1000 "$pin/claude"
echo "a binary of another size is not taken for it:"
exits env PATH=/opt/bin metaharness install claude --version 2.1.240
