"""Commands for names, keys, channels and file mailboxes."""
