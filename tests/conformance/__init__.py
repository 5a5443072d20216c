"""docs/protocol.md as tests. One suite runs against every door in `doors.DOORS`."""
