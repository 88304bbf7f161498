"""Reads what the real gprof prints."""

import collections
import re

from harness import run

_NUMBER = r"[\d.]+"


def gprof(executable, *files, options=()):
    result = run("gprof", "--brief", *options, executable, *files, env={"LC_ALL": "C"})
    assert result.stderr == ""
    return result.stdout


def _flat_rows(text):
    row = rf"^ *({_NUMBER}) +{_NUMBER} +({_NUMBER})(?: +(\d+) +{_NUMBER} +{_NUMBER})? +(\S.*)$"
    return re.findall(row, text.split("Call graph")[0], re.M)


def seconds(text):
    """Self time by name, to a hundredth."""
    times = collections.Counter()
    for _, self_seconds, _, name in _flat_rows(text):
        times[name] += float(self_seconds)
    return times


def percents(text):
    shares = collections.Counter()
    for share, _, _, name in _flat_rows(text):
        shares[name] += float(share)
    return shares


def _without_clone(name):
    return re.sub(r"\.constprop\.\d+$| \[clone \.constprop\.\d+\]$", "", name)


def graph_arcs(text):
    """Calls by (caller, callee), from the lines above each function of the call graph."""
    calls, callers = collections.Counter(), []
    for line in text.split("index % time")[1].split("Index by")[0].splitlines():
        caller = re.fullmatch(rf" +(?:{_NUMBER} +{_NUMBER} +)?(\d+)(?:/\d+)? +(.*) \[\d+\]", line)
        callee = re.fullmatch(rf"\[\d+\](?: +{_NUMBER}){{3}} +(?:[\d+]+ +)?(.*) \[\d+\]", line)
        if line.startswith("---"):
            callers = []
        elif caller:
            callers.append(caller.groups())
        elif callee:
            for count, name in callers:
                calls[_without_clone(name), _without_clone(callee[1])] += int(count)
    return dict(+calls)


def graph_counts(text):
    """Calls by name, recursive ones included."""
    calls = collections.Counter()
    for (_, callee), count in graph_arcs(text).items():
        calls[callee] += count
    return dict(calls)
