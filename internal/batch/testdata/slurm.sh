#!/bin/sh
# Runs the Slurm recipe of docs/batch.md on a one-node cluster of its own, and
# requeues one task half-way. It needs root, Debian's slurm-wlm and munge, and
# the pinned vendor binary installed. It is not part of CI.
#
#	sudo internal/batch/testdata/slurm.sh ./metaharness
set -eu

if [ "${2-}" != inside ]; then
	# With nothing but loopback, the daemons can't be reached from outside.
	exec unshare --net --uts "$0" "$(realpath "$1")" inside
fi
ip link set lo up
ip address add 127.0.0.2/8 dev lo # with only 127.0.0.1, getaddrinfo finds no IPv4
hostname localhost

here=$(dirname "$(realpath "$0")")
dir=$(mktemp -d)
daemons=
trap 'kill $daemons || true; wait; rm -rf "$dir"' EXIT
trap 'exit 1' INT TERM
cd "$dir"
mkdir bin home state spool
ln -s "$1" bin/metaharness
cp -R "$here/suite/." .
sed -n '/^```bash array.sbatch$/,/^```$/{/^```/d;p}' "$here/../../../docs/batch.md" > array.sbatch

cat > slurm.conf <<CONF
ClusterName=one
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$dir/munge.socket,cred_expire=5
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
ProctrackType=proctrack/linuxproc
MpiDefault=none
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=localhost Default=YES State=UP
CONF
export SLURM_CONF="$dir/slurm.conf"

await() {
	tries=0
	until eval "$1" > /dev/null 2>&1; do
		[ $((tries += 1)) -lt 600 ] || { echo "still waiting for: $1" >&2; tail ./*.log ./*.out >&2; exit 1; }
		sleep 0.1
	done
}

chmod 755 . # munged wants its socket within everyone's reach
mungekey --create --keyfile munge.key
munged --foreground --key-file "$dir/munge.key" --socket "$dir/munge.socket" --pid-file "$dir/munge.pid" --seed-file "$dir/munge.seed" 2> munged.log &
daemons=$!
await 'test -S munge.socket'
slurmctld -D > slurmctld.log 2>&1 &
daemons="$! $daemons"
slurmd -D > slurmd.log 2>&1 &
daemons="$! $daemons"
await 'sinfo -h -o %T | grep -x idle'
sinfo --version

sed -i '1i - {delay: 3s, call: {op: dir.list}}' script.yaml # long enough to be caught running
job=$(env -i HOME="$dir/home" PATH="$dir/bin:/usr/bin:/bin" LANG=C.UTF-8 XDG_CACHE_HOME="${XDG_CACHE_HOME:-$HOME/.cache}" \
	SLURM_CONF="$SLURM_CONF" sbatch --parsable array.sbatch)

await 'ls results/*/runs/*/*/1/record/events.jsonl'
task=$(ls -d results/*/runs | head -n 1 | cut -d/ -f2)
scontrol requeue "${job}_$task"
await "squeue -h -r -j ${job}_$task -o %T | grep -x PENDING"
scontrol update JobId="${job}_$task" StartTime=now
await 'test -z "$(squeue -h)"'

grep -q '"attempts":2' "results/$task/results.jsonl"
echo "task $task was requeued, and went on"
bin/metaharness batch --merge results/*
