#!/usr/bin/env -S uv run
# /// script
# requires-python = ">=3.10"
# # The source below replaces this URL. A tool that ignores it fails, and asks no registry.
# dependencies = ["hubbub @ file:///run-this-script-with-uv"]
#
# [tool.uv.sources]
# hubbub = { path = "..", editable = true }
# ///
from hubbub.apps.ai_talk.program import main

raise SystemExit(main("discover"))
