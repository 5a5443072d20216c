"""The ZeroMQ door: four frames a message, as docs/reference/zeromq.md describes them."""
