"""What a person sees of their agents' work. Nothing here writes to the store."""
