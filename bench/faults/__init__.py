"""Faults under load on three nodes, for the `failover` benchmark and the tests alike."""
