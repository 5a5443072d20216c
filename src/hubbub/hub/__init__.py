"""The running hub: doors take requests in, and the commit loop puts them through the core."""
