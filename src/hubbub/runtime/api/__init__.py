"""The `api` runtime: a tool loop on Anthropic's SDK, which offers the hub's tools."""
