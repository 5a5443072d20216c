"""The dashboard on a large store: its queries alone, and its first view in Chromium."""

import json
import os
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager

from bench import filling
from bench.figures import Reading
from bench.rig import HUBBUB, REPOSITORY, BenchError, Rig, User, new_user
from hubbub.local import launch
from hubbub.local.home import Home

AGENTS = 200
MESSAGES = 1_000_000
CHROMIUM = "/usr/bin/chromium"
OFFLINE = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
# Chromium goes on starting for a while after it has opened its first tab.
SETTLE_S = 2


def measure(rig: Rig) -> dict[str, Reading]:
    if not os.path.exists(CHROMIUM):
        raise BenchError(f"{CHROMIUM} is missing; install the package chromium")
    with new_user() as user:
        home = Home(os.path.join(user.environment["HOME"], ".hubbub"))
        login = json.loads(user.run(HUBBUB, "who", "--json"))["agents"][0]["name"]
        user.run(HUBBUB, "hub", "stop")
        filling.fill(home.store, login, AGENTS, MESSAGES)
        user.run(HUBBUB, "hub", "start")
        queries = [three_queries(home, login) for _ in range(rig.rounds)]
        views = [first_view(user) for _ in range(rig.rounds)]
    return {
        "queries": Reading(statistics.median(queries)),
        "view": Reading(statistics.median(views)),
    }


def three_queries(home: Home, login: str) -> float:
    connection = socket.socket(fileno=launch.connect(home, 10, start="any").detach())
    connection.settimeout(60)
    with connection, connection.makefile("rb") as lines:

        def call(type: str, **fields: object) -> dict:
            connection.sendall(json.dumps({"type": type, **fields}).encode() + b"\n")
            reply = json.loads(lines.readline())
            if reply["type"] == "ERROR":
                raise BenchError(f"{type} failed: {reply['message']}")
            return reply

        call("IDENTIFY", native=1, kind="person", name=login)
        started = time.perf_counter()
        agents = call("OVERVIEW")["agents"]
        direct = next(each for each in call("CONVERSATIONS")["list"] if each["kind"] == "direct")
        page = call("OVERSEE", conversation=direct["key"])
        elapsed = time.perf_counter() - started
    if len(agents) <= AGENTS or not page["more"]:
        raise BenchError("the queries did not see the filled store")
    return elapsed * 1000


def first_view(user: User) -> float:
    """Time a browser that is already running, with nothing in its cache."""
    from playwright.sync_api import sync_playwright

    with dashboard(user) as link, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, env=user.environment, args=OFFLINE
        )
        page = browser.new_page()
        time.sleep(SETTLE_S)
        started = time.perf_counter()
        page.goto(link, wait_until="commit")
        page.wait_for_selector('body[data-ready="overview"]', state="attached")
        elapsed = time.perf_counter() - started
        browser.close()
    return elapsed * 1000


@contextmanager
def dashboard(user: User) -> Iterator[str]:
    command = [HUBBUB, "dashboard", "--no-open", "--json"]
    with subprocess.Popen(
        command, env=user.environment, cwd=REPOSITORY, stdout=subprocess.PIPE
    ) as process:
        try:
            report = json.loads(process.stdout.readline())
            if "url" not in report:
                raise BenchError(f"hubbub dashboard failed: {report}")
            yield report["url"]
        finally:
            process.terminate()
