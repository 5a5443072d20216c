"""Hosts and their MCP servers, forked from a process that has already imported the SDK.

That import is most of a server's start, and the SDK has no way to load less. Each test still gets
real processes of its own, and its server imports hubbub afresh, in the test's environment.
"""

import atexit
import functools
import gc
import json
import os
import runpy
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading


class ForkedHost:
    """Like the Popen of a host that runs `command`, with pipes for standard input and output.

    `title` is the script's name in the host's command line. `commands` is a script and a socket:
    the host then runs that script's `run_commands` on the socket. `stderr` is a descriptor.
    """

    def __init__(self, command, env, cwd=".", title="host", commands=None, stderr=2):
        self._channel, channel = socket.socketpair()
        (their_input, our_input), (our_output, their_output) = os.pipe(), os.pipe()
        self.stdin, self.stdout = os.fdopen(our_input, "wb"), os.fdopen(our_output, "rb")
        handed = [channel.detach(), their_input, their_output, os.dup(stderr)]
        handed += [os.dup(commands[1].fileno())] if commands else []
        socket.send_fds(_forker(title), [b"."], handed)
        for descriptor in handed:
            os.close(descriptor)
        script = commands and str(commands[0])
        order = {"command": command, "env": env, "cwd": os.path.abspath(cwd), "script": script}
        self._channel.sendall(json.dumps(order).encode() + b"\n")
        self.returncode = None
        self._reports = self._channel.makefile()
        self.pid = int(self._reports.readline())

    def wait(self, timeout=None):
        if self.returncode is None:
            self._channel.settimeout(timeout)
            self.returncode = int(self._reports.readline() or -signal.SIGKILL)
            self._reports.close()
            self._channel.close()
        return self.returncode

    def kill(self):
        if self.returncode is None:
            os.kill(self.pid, signal.SIGKILL)


@functools.cache
def _forker(title):
    """Start the process that forks hosts. It ends when the returned socket closes."""
    folder = tempfile.mkdtemp(prefix="hubbub-forker-")
    script = os.path.join(folder, title)
    os.symlink(__file__, script)
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen(
            [sys.executable, script, str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            cwd=folder,
        )
    for step in (lambda: shutil.rmtree(folder, ignore_errors=True), process.wait, ours.close):
        atexit.register(step)
    return ours


def _fork_on_request(requests):
    """Return only in a new host, with the descriptors that it was handed."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while handed := socket.recv_fds(requests, 1, 5)[1]:
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            requests.close()
            return handed
        for descriptor in handed:
            os.close(descriptor)
    os._exit(0)


def _be_host(channel, *handed):
    """Return only in the host's server, with its command."""
    reports = socket.socket(fileno=channel)
    with reports.makefile() as lines:
        order = json.loads(lines.readline())
    for number, descriptor in enumerate(handed[:3]):
        os.dup2(descriptor, number)
        os.close(descriptor)
    os.environ.clear()
    os.environ.update(order["env"])
    os.chdir(order["cwd"])
    control = order["script"] and socket.socket(fileno=handed[3])
    if (server := os.fork()) == 0:
        reports.close()
        if control:
            control.close()
        return order["command"]
    if control:
        run_commands = runpy.run_path(order["script"])["run_commands"]
        threading.Thread(target=run_commands, args=[control], daemon=True).start()
    reports.sendall(b"%d\n" % os.getpid())
    reports.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(server, 0)[1]))
    os._exit(0)


if __name__ == "__main__":
    del sys.path[0]  # This folder has an mcp.py of its own.
    gc.disable()
    import mcp.server.lowlevel  # noqa: F401

    gc.freeze()
    gc.enable()
    sys.argv = _be_host(*_fork_on_request(socket.socket(fileno=int(sys.argv[1]))))
    runpy.run_path(sys.argv[0], run_name="__main__")
