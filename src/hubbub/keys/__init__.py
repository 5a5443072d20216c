"""Ed25519 keys in the formats of agentchat. cryptography is imported only when it is needed."""
