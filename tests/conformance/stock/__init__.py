"""What an unmodified agentchat client sees on the WebSocket door."""
