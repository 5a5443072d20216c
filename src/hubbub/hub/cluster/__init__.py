"""Several hubs as one. JetStream orders the commands, and each hub applies them to its store."""
