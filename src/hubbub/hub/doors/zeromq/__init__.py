"""The ZeroMQ door: four frames a message, as docs/zeromq.md describes them."""
