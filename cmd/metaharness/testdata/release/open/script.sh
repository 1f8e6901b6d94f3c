reread script given/script.yaml given/agent.yaml
