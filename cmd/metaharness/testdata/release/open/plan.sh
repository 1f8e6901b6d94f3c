. /opt/release/common.sh
reread plan record/plan.json
installed
metaharness run claude --resume record --credentials none --model-endpoint http://127.0.0.1:9 -p "Go on" --dry-run |
	sed 's/"run": "[^"]*"/"run": "new"/'
