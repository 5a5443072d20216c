"""Every difference between operating systems. The Windows and macOS branches are untested.

Every command imports these modules, so what only a hub or its launcher needs is imported on use.
"""
