"""Commands that send, read, find and export mail."""
