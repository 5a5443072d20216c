"""Commands for the market and its court."""
