"""The vocabulary that hub and clients share. No I/O, and nothing imported here at start-up."""
