"""Taking escrow events from the stored outbox to the operator's handlers."""
