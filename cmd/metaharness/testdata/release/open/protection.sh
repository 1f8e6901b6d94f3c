. /opt/release/common.sh
cd project
rm -r ../claude/settings.json .claude
status

echo "the override starts the server behind the same gate:"
stored=$(echo "$XDG_STATE_HOME"/metaharness/protections/*/db.json)
{
	cat ../given/client.jsonl
	metaharness approve "$(held)" --deny >&2
	until grep -q '"id":3' /tmp/replies || [ $((tries = ${tries:-0} + 1)) -gt 600 ]; do sleep 0.05; done
} | metaharness proxy protected "$stored" >/tmp/replies
grep -oE 'SQL_UNBOUNDED_WRITE|APPROVAL_DECLINED' /tmp/replies | sort -u
sed 's/"pid": [0-9]*/"pid": 0/; s/"since": "[^"]*"/"since": ""/' "$stored"

echo "unprotect has the vendor put back what was displaced:"
metaharness unprotect db --vendor-bin /opt/release/stand-in.sh >&2
metaharness unprotect shared --vendor-bin /opt/release/stand-in.sh >&2
cat /tmp/asked
echo "left: $(find ../state -path '*/protections/*.json')"
