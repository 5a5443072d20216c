"""What the test suites share: real hubs, raw-frame peers and the command-line runner."""
