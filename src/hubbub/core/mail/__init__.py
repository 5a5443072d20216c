"""Messages: storing, delivering, recalling and finding them."""
