"""What this release calls itself, on the wire and as a package."""

VERSION = "0.1.0"

# Raised whenever a native frame or field is added. Unknown fields are ignored, so a client must
# know that a hub is too old to honour one before it relies on it.
REVISION = 1
