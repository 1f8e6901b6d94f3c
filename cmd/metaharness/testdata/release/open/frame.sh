. /opt/release/common.sh
reread frame frames/*.json
for frame in given/frame-*.json; do
	metaharness frame seal "$frame"
done
installed
# The text that the model is given is free to change.
metaharness run claude --hermetic --credentials none --model-endpoint http://127.0.0.1:9 \
	--frame frames/artifact.json -p Go --dry-run |
	sed -n '/^  "frame": {/,/^  }/p' | sed '1s/.*/{/; $s/.*/}/'
