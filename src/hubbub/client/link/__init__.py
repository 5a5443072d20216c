"""Reaching a hub and staying logged in: sockets, the login, retries and failover."""
