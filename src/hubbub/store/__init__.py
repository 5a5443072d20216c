"""The one SQLite file: its schema, its migrations, its connection and its search index."""
