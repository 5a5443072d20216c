"""The dashboard: static files, and a relay between them and the hub."""
