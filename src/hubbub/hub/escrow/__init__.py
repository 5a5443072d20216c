"""Taking escrow events from the stored queue to the operator's handlers."""
