"""Commands that set up, run and watch coding agents."""
