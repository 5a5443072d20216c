"""The process of a stand-in host: the parent of its MCP server, its hooks and its shell commands.

Its arguments are a descriptor, on which it is asked to run commands, and the server's command.
"""

import json
import os
import socket
import subprocess
import sys
import threading


def run_commands(control):
    with control.makefile("rw") as lines:
        for line in lines:
            order = json.loads(line)
            done = subprocess.run(
                ["bash", "-c", order["command"]],
                input=order["input"],
                env=os.environ | order["env"],
                capture_output=True,
                text=True,
                check=False,
            )
            print(json.dumps([done.returncode, done.stdout, done.stderr]), file=lines, flush=True)


def main(descriptor, *server):
    control = socket.socket(fileno=int(descriptor))
    if not server:
        return run_commands(control)
    threading.Thread(target=run_commands, args=[control], daemon=True).start()
    return subprocess.call(server)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
