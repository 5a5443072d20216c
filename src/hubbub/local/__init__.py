"""This machine: the home folder, starting a hub, and the few platform differences."""
