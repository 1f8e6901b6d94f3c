#!/usr/bin/env bash
# Builds the release from git, and has it write verbs.txt, sample/ and open/*.want. sample/given holds what users write.
#
#   make.sh         writes everything anew. It needs bubblewrap, jq and npm, and fetches the pinned Claude Code.
#   make.sh NAME…   keeps the sample, and only takes down what the release prints for each open/NAME.sh.
set -euo pipefail
cd "$(dirname "$0")"
here=$PWD top=$(git rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export GOFLAGS=-trimpath

mkdir "$work/tree" "$work/bin"
git -C "$top" archive "$(cat "$top/.ci/release")" | tar -x -C "$work/tree"
cp -R reread "$work/tree/cmd"
go build -C "$work/tree" -o "$work/bin" ./cmd/metaharness ./cmd/reread

if [ $# = 0 ]; then
	cp ../../release_verbs_test.go "$work/tree/cmd/metaharness"
	go test -C "$work/tree" -vet=off ./cmd/metaharness -run ReleasedVerbs -write-verbs "$here/verbs.txt"

	mkdir "$work/new"
	cp -R sample/given "$work/new"
	XDG_CACHE_HOME=$work/new/cache "$work/bin/metaharness" install claude
	./enter.sh "$work/bin" "$work/new" bash /opt/release/write.sh </dev/null
	rm -r sample
	mv "$work/new" sample
	set -- $(basename -s .sh open/*.sh)
fi

for name; do
	cp -R sample "$work/$name.sample"
	./enter.sh "$work/bin" "$work/$name.sample" sh -eu "/opt/release/open/$name.sh" </dev/null >"open/$name.want"
done
