"""Compares `report --gpu` of random programs with a model that looks at every tick in turn."""

import collections
import random

import pytest

import harness
from scripted_trail import API_CALL, COPY, FUNCTION, KERNEL, RANGE, STALL, US, Script

TICK = 20 * US


def act(thread, chance, depth, blocks):
    """Lengths of 0 are common, so that many events share a time."""
    for _ in range(chance.randrange(2, 5)):
        action = chance.randrange(10)
        if action < 4 and depth:
            frame = chance.choice([
                lambda: thread.function(chance.choice("abcd")),
                lambda: thread.function(chance.choice("abcd")),
                lambda: thread.range(chance.choice("RST"))])
            with frame():
                act(thread, chance, depth - 1, blocks)
        elif action < 7:
            kind, name = chance.choice([(KERNEL, "k1"), (KERNEL, "k2"), (KERNEL, "ncclKernel_Sum"),
                                        (COPY, "copy")])
            thread.launch(name, TICK * chance.randrange(1, 7), kind, device=chance.randrange(2),
                          stream=3 * thread.index + chance.randrange(3),
                          linked=chance.random() < 0.95)
        elif action == 7 and chance.random() < 0.5:
            address = blocks.pop() if blocks and chance.random() < 0.5 else None
            if address:
                thread.call("fakeFree", TICK, freed=address[0])
                address[4] = thread.now - TICK
            else:
                block = [1 + len(thread.script.blocks), chance.randrange(2),
                         chance.randrange(1, 999), thread.now + TICK, 10**12]
                thread.call("fakeMalloc", TICK, allocated=block[0], allocated_on=block[1],
                            allocated_bytes=block[2])
                thread.script.blocks.append(block)
                blocks.append(block)
        elif action == 7:
            with thread.frame(*chance.choice([(API_CALL, "fakeSynchronize"), (STALL, "stall")])):
                thread.spend(TICK * chance.randrange(4))
        else:
            thread.spend(TICK * chance.randrange(12))


def random_script(chance):
    script = Script(devices=2, call=TICK, latency=TICK * chance.randrange(3),
                    between=TICK * chance.randrange(2))
    script.blocks = []
    for thread in (script.main, script.thread("worker")):
        for _ in range(12):
            act(thread, chance, 4, [])
    return script


def open_frames(thread, time, kinds):
    frames = [frame for frame in thread.frames
              if frame.kind in kinds and frame.start <= time < frame.end]
    return tuple(frame.name for frame in sorted(frames, key=lambda frame: frame.order))


def place(thread, time):
    return [open_frames(thread, time, [kind]) if thread else () for kind in (FUNCTION, RANGE)]


def prefixes(path):
    return [path[:size] for size in range(1, len(path) + 1)]


class Model:
    def __init__(self, script, begin, end, threads):
        self.script, self.begin, self.end = script, begin, end
        self.work = sorted(
            (work._replace(start=max(work.start, begin), end=min(work.end, end),
                           launch=work.launch if work.thread else max(work.start, begin))
             for work in script.work
             if work.start < end and work.end > begin and (not threads or work.thread in threads)),
            key=lambda work: (work.start, work.launch, work.thread.index if work.thread else 9))
        self.costs = collections.Counter()
        self.launching, self.idle_by_path = set(), collections.Counter()
        for work in self.work:
            word, words = ("copy", "copies") if work.kind == COPY else ("kernel", "kernels")
            paths = place(work.thread, work.launch)
            self.charge(paths, f"{word}_ns", work.end - work.start)
            self.charge(paths, words, 1)
            self.launching.update(*map(prefixes, paths))

    def charge(self, paths, key, amount):
        for path in filter(None, paths):
            self.costs[path[-1], "self", key] += amount
            for name in set(path):
                self.costs[name, "total", key] += amount

    def phase(self, works, ending):
        if not ending:
            return "tail" if self.end == self.script.end else "steady"
        earlier = works[:works.index(ending)]
        runs = sum(work.name == ending.name for work in self.work)
        is_first_run = ending.kind == KERNEL and runs >= 20 and \
            all(work.name != ending.name for work in earlier)
        has_started = any(work.kind == KERNEL for work in earlier)
        return "startup" if not self.begin and (is_first_run or not has_started) else "steady"

    def idle_tick(self, works, time):
        """The phase, and the cause or else the place in the program's own code."""
        ending = next((work for work in works if work.start > time), None)
        phase = self.phase(works, ending)
        ended = [work for work in works if work.end <= time]
        if ending:
            thread, name = ending.thread, ending.name
            if thread and ending.launch < max([work.end for work in ended] + [self.begin]):
                is_fresh = ending.start - ending.launch < 100 * US
                return phase, "launch_latency" if is_fresh else "queued", None
            if thread and ending.launch <= time:
                return phase, "launch_latency", None
        else:
            kernels = [work.thread for work in works if work.kind == KERNEL and work.thread]
            last = max(reversed(ended), key=lambda work: work.end)
            thread, name = last.thread or [self.script.main, *kernels][-1], None
        paths = place(thread, time)
        if phase == "steady":
            self.charge(paths, "idle_ns", TICK)
            self.idle_by_path.update({prefix: TICK for path in paths for prefix in prefixes(path)})
        if thread and open_frames(thread, time, [API_CALL]):
            return phase, "api_call", open_frames(thread, time, [API_CALL])[0]
        if thread and open_frames(thread, time, [STALL]):
            return phase, "recorder", None
        return phase, tuple(paths), name

    def name_stage(self, phase, kind, name):
        if isinstance(kind, str):
            return phase, kind, name
        function, range_ = (next((p for p in prefixes(path) if p not in self.launching), None)
                            for path in kind)
        if range_ and (not function or self.idle_by_path[range_] >= self.idle_by_path[function]):
            return phase, "range", range_[-1]
        if kind[0]:
            return phase, "function", (function or kind[0])[-1]
        return (phase, "range", kind[1][-1]) if kind[1] else (phase, "untraced", name)

    def device(self, number):
        works = [work for work in self.work if work.device == number]
        times, idle, held = collections.Counter(), [], []
        for time in range(self.begin, self.end, TICK):
            running = {work.name for work in works if work.start <= time < work.end}
            times["computing_ns" if running & {"k1", "k2"} else
                  "communicating_ns" if "ncclKernel_Sum" in running else
                  "copying_ns" if running else "idle_ns"] += TICK
            if not running:
                idle.append(self.idle_tick(works, time))
            held.append(sum(size for _, device, size, start, end in self.script.blocks
                            if device == number and start <= time < end))
        depths = [sum(other.start > work.launch for other in works[:index])
                  for index, work in enumerate(works) if work.thread]
        return times, idle, held, depths


@pytest.mark.parametrize("seed", range(24))
def test_random_programs_agree_with_the_model(tmp_path, seed):
    chance = random.Random(seed)
    script = random_script(chance)
    begin, end, threads, options = 0, script.end, None, []
    if seed % 3 == 1:
        begin = TICK * chance.randrange(1, end // TICK // 4)
        end -= TICK * chance.randrange(1, end // TICK // 4)
        options = ["--from", f"{begin}ns", "--to", f"{end}ns"]
    if seed % 4 == 3:
        threads = [script.threads["worker"]]
        options += ["--thread", "worker"]
    gpu = harness.report("--gpu", *options, script.write(tmp_path, seed))["gpu"]
    assert gpu["exact"] and [device["number"] for device in gpu["devices"]] == [0, 1]

    model = Model(script, begin, end, threads)
    expected = [model.device(number) for number in (0, 1)]
    for device, (times, idle, held, depths) in zip(gpu["devices"], expected):
        assert {key: device[key] for key in times} == times
        assert device["to_ns"] - device["from_ns"] == end - begin
        causes = collections.Counter(model.name_stage(*tick) for tick in idle)
        assert {(cause["phase"], cause["kind"], cause["name"]): cause["idle_ns"]
                for cause in device["idle_causes"]} == {key: n * TICK for key, n in causes.items()}
        assert device["queue_depth"] == dict(count=len(depths), min=min(depths), max=max(depths),
                                             mean=pytest.approx(sum(depths) / len(depths), 1e-5))
        if device["memory"] or any(held):
            assert [device["memory"][key] for key in ("peak_bytes", "peak_ns")] == \
                [max(held), begin + TICK * held.index(max(held))]
        assert device["idle_ns_by_phase"]["steady"] >= sum(
            found["stake_ns"] for found in gpu["findings"] if found["device"] == device["number"])
    assert model.costs == {
        (row["name"], part, key): value for row in gpu["functions"] + gpu["ranges"]
        for part in ("self", "total") for key, value in row[part].items() if value}
