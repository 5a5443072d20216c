"""Skills, proposals, ratings and receipts."""
