"""The manual as tests: its links resolve, and its commands do what it says."""
