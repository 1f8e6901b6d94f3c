reread command given/commands.jsonl
