#!/bin/sh
# Builds cmd/metaharness/Containerfile, and runs the Job of docs/batch.md under Podman, once
# for each index and with no network. It needs root, Debian 12 with podman, crun and
# mmdebstrap, and Go and npm. It takes minutes, and is not part of CI.
#
#	sudo internal/batch/testdata/kubernetes.sh ./metaharness FOLDER
#
# No image is pulled. FOLDER keeps stand-ins for the three base images: Debian's minimal
# system with only what the Containerfile names, and for the build this machine's Go and Node.
set -eu

program=$(realpath "$1")
here=$(dirname "$(realpath "$0")")
checkout=$(realpath "$here/../../..")
mkdir -p "$2"
cd "$2"
dir=$PWD

cat > containers.conf <<CONF
[containers]
cgroups = "disabled"
netns = "none"
default_ulimits = []
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
runtime = "crun"
CONF
printf '[storage]\ndriver = "overlay"\ngraphroot = "%s/graph"\nrunroot = "%s/run"\n' "$dir" "$dir" > storage.conf

# crun refuses a machine that has both kinds of cgroup, so it sees only one.
podman() {
	env -i PATH="$PATH" HOME="$dir" BUILDAH_ISOLATION=chroot CONTAINERS_CONF="$dir/containers.conf" CONTAINERS_STORAGE_CONF="$dir/storage.conf" \
		unshare --net --mount sh -c 'umount /sys/fs/cgroup/unified 2>/dev/null; exec podman --tmpdir "$HOME/tmp" "$@"' sh "$@"
}

base() { sed -n "s/^FROM \([^ ]*\)$1\$/\1/p" "$checkout/cmd/metaharness/Containerfile"; }

debian() { mmdebstrap --quiet --variant=minbase --include="$2" --customize-hook=': > "$1/etc/apt/sources.list"' bookworm "$1.tar"; }

node=$(realpath "$(command -v node)")
npm=$(realpath "$(command -v npm)")
if [ ! -e gathered ]; then
	debian shard "$(sed -n 's/^ARG PACKAGES="\(.*\)"$/\1/p' "$checkout/cmd/metaharness/Containerfile")"
	debian builder gcc,libc6-dev
	tar -rf builder.tar -C / "./$(go env GOROOT)" "./$node" "./${npm%/bin/*}" "./$(command -v npm)"
	XDG_CACHE_HOME=$dir/fetched npm_config_cache=$dir/npm sh -ec '"$0" install claude; "$0" install codex' "$program"
	touch gathered
fi
if ! podman image exists "$(base ' AS vendors')"; then
	podman import --quiet shard.tar "$(base '')"
	podman import --quiet --change "ENV PATH=$(go env GOROOT)/bin:${node%/*}:/usr/bin" --change "ENV GOPROXY=off" \
		--change "ENV npm_config_offline=true" --change "ENV npm_config_registry=$(npm config get registry)" builder.tar "$(base ' AS program')"
	podman tag "$(base ' AS program')" "$(base ' AS vendors')"
fi

podman build --pull=never --layers -f "$checkout/cmd/metaharness/Containerfile" --build-context suite="$here/shards" -t shard \
	-v "$(go env GOMODCACHE):/root/go/pkg/mod:ro" -v "$(go env GOCACHE):/root/.cache/go-build" -v "$dir/npm:/root/.npm" "$checkout"

rm -rf results engine
mkdir results engine
# What a privileged pod has, less the devices.
pod() {
	podman run --rm --cap-add=all --security-opt=seccomp=unconfined --security-opt=unmask=ALL -v "$dir/results:/results" \
		-v "$dir/engine:/var/lib/containers" -v "$dir/containers.conf:/etc/containers/containers.conf:ro" "$@"
}
pod -i shard podman import --quiet - localhost/task < shard.tar # which a pod would pull

job=$(sed -n "s/^ *args: \[sh, -c, '\(.*\)'\]\$/\1/p" "$checkout/docs/batch.md")
for index in 0 1 2 3; do
	pod -e JOB_COMPLETION_INDEX=$index shard sh -c "$job"
done
"$program" batch --merge results/*
[ "$(cat results/*/results.jsonl | grep -c '"status":"passed"')" -eq 6 ]
echo "each vendor passed in each kind of world"
