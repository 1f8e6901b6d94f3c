. /opt/release/common.sh
reported batch/1 batch/2
echo "a folder knows its shard:"
installed
exits metaharness batch given/suite.yaml --shard 2/2 --out batch/1
exits metaharness batch --merge batch/1 | tail -n 1
