"""Real coding agents, run against a scripted model with no route out."""
