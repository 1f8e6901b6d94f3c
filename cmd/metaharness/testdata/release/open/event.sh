. /opt/release/common.sh
reread event record/events.jsonl session-events.jsonl replay-events.jsonl
reported record
