"""Notes which of hubbub's lines a process runs. `./dev test` starts it in every Python process.

The tests start thousands of short processes, and coverage's own start-up takes several times as
long as a hubbub command. So each process loads only coverage's C tracer, and `merge` hands the
lines to coverage afterwards. That tracer's interface is private: tests/test_line_recorder.py
checks that the result is what `coverage run` finds.

This file is loaded by its path, before anything else, so it imports as little as it can.
"""

import _signal
import atexit
import builtins
import marshal
import os
import sys
import threading
from importlib import machinery

FOLDER_VARIABLE = "COVERAGE_LINES_FOLDER"
_REPOSITORY = os.path.dirname(os.path.dirname(os.path.dirname(os.path.realpath(__file__))))
_SOURCE = os.path.join(_REPOSITORY, "src", "hubbub", "")
_OUR_PACKAGES = ("hubbub", "tests", "bench")


def start():
    folder, lines = os.environ[FOLDER_VARIABLE], {}
    _trace_into(lines)
    _pause_while_libraries_load()
    _call_at_every_ending(lambda: _save(lines, folder))


def merge(folder):
    """Return the lines that ran in any process, by file."""
    merged = {}
    for entry in os.scandir(folder):
        if entry.name.endswith(".lines"):
            with open(entry, "rb") as file:
                for path, numbers in marshal.loads(file.read()).items():
                    merged.setdefault(path, set()).update(numbers)
    return merged


def _load_tracer():
    """Load `coverage.tracer` without running the package around it."""
    package = machinery.PathFinder.find_spec("coverage")
    spec = machinery.PathFinder.find_spec("tracer", package.submodule_search_locations)
    module = spec.loader.create_module(spec)
    spec.loader.exec_module(module)
    return module


def _trace_into(lines):
    # A started tracer that is freed turns off tracing in whichever thread frees it. So all are
    # kept, and stopped before the interpreter frees them.
    module, decisions, tracers = _load_tracer(), {}, []

    def decide(path, frame):
        decision = module.CFileDisposition()
        decision.trace = path.startswith(_SOURCE)
        decision.source_filename = path
        decision.file_tracer = None
        decision.has_dynamic_filename = False
        return decision

    def trace_this_thread():
        tracer = module.CTracer()
        tracer.data, tracer.should_trace, tracer.should_trace_cache = lines, decide, decisions
        # The C code crashes on an attribute that was never set.
        tracer.trace_arcs, tracer.file_tracers = False, {}
        tracer.check_include = tracer.concur_id_func = tracer.disable_plugin = tracer.warn = None
        tracer.should_start_context = tracer.switch_context = None
        tracer.lock_data = tracer.unlock_data = lambda: None
        tracers.append(tracer)
        return tracer.start()

    def on_first_call_of_a_thread(*event):
        tracer = trace_this_thread()
        return tracer(*event)

    def stop():
        threading.settrace(None)
        for tracer in tracers:
            tracer.stop()

    atexit.register(stop)
    threading.settrace(on_first_call_of_a_thread)
    trace_this_thread()


def _pause_while_libraries_load():
    """No line of ours runs while a library loads, and tracing the MCP SDK's import is slow."""
    plain_import = builtins.__import__

    def untraced_import(name, globals=None, locals=None, fromlist=(), level=0):
        tracer = sys.gettrace()
        if not tracer or level or name in sys.modules or name.startswith(_OUR_PACKAGES):
            return plain_import(name, globals, locals, fromlist, level)
        sys.settrace(None)
        try:
            return plain_import(name, globals, locals, fromlist, level)
        finally:
            sys.settrace(tracer)

    builtins.__import__ = untraced_import


def _call_at_every_ending(save):
    plain_exit = os._exit

    def save_and_exit(status):
        save()
        plain_exit(status)

    def save_and_terminate(number, frame):
        save()
        _signal.signal(number, _signal.SIG_DFL)
        os.kill(os.getpid(), number)

    atexit.register(save)
    os._exit = save_and_exit
    if _signal.getsignal(_signal.SIGTERM) == _signal.SIG_DFL:
        _signal.signal(_signal.SIGTERM, save_and_terminate)


def _save(lines, folder):
    path = os.path.join(folder, os.urandom(8).hex())
    try:
        with open(path, "wb") as file:
            file.write(marshal.dumps(lines))
        os.rename(path, f"{path}.lines")  # So that a killed process leaves nothing half written.
    except OSError:
        pass  # Some tests forbid a process to write. Its lines then count as not run.


if __name__ == "__main__":
    import glob

    import coverage

    data = coverage.Coverage().get_data()
    data.add_lines(merge(sys.argv[1]))
    # A module that nothing imported must count against the floors too.
    data.touch_files(glob.glob(f"{glob.escape(_SOURCE)}**/*.py", recursive=True))
    data.write()
