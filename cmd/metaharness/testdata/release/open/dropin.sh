rm -r claude state
mkdir /etc/claude-code
cp -R dropin /etc/claude-code/managed-settings.d
mkdir /etc/claude-code/metaharness
ln -s /opt/bin/metaharness /etc/claude-code/metaharness
metaharness status --json
# Only a file whose stamp holds is removed.
metaharness teardown claude --scope managed >&2
echo "left: $(find /etc/claude-code ! -type d)"
