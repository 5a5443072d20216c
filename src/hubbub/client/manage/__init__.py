"""Running a hub, joining one and administering it. None of it is public."""
