"""docs/reference/protocol.md as tests. One suite runs against every door in `doors.DOORS`."""
