"""Life in a team: profiles, walls, hives, talks and claims on files."""
