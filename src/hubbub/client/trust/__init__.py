"""The keys that a client holds or has pinned, and what it signs, seals and checks with them."""
