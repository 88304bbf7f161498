import os
import resource
import signal

import pytest

import harness


# Not pytest_sessionstart, which has passed when a run of all tests first loads this file.
def pytest_configure():
    # No test may ask the servers that the user or the distribution has chosen.
    os.environ.pop("DEBUGINFOD_URLS", None)
    # Many programs here crash on purpose.
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    # `&` in a script and nohup ignore these, as would all that we start. A handler ends at exec.
    for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP, signal.SIGTSTP:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_report_header():
    return f"ticktrail: {harness.TICKTRAIL}"


@pytest.fixture(params=harness.COMPILERS)
def compiler(request):
    """Runs the test once for each compiler."""
    return request.param


@pytest.fixture(scope="session")
def lua():
    """Lua 5.4, built by gcc at -O2 with $(ticktrail flags)."""
    return harness.compile_lua()
