"""Plays a GPU program on paper and writes its trail, so that every time is known exactly.

    script = Script()
    with script.main.function("step"):
        script.main.launch("scale", 100 * US)
        script.main.sync()
    trail = script.write(tmp_path)
"""

import collections
import contextlib
import random

import harness

US, MS = 1000, 1000_000
ORIGIN = 10**9
LABEL, FUNCTION, RANGE, API_CALL, KERNEL, COPY, _, _, STALL = range(9)
_UINT, _POINTER, _LABEL = 1, 4, 5

Frame = collections.namedtuple("Frame", "kind name start end order")
Work = collections.namedtuple("Work", "thread device kind name launch start end")


class Thread:
    """A launch call takes `call`, and its work starts `latency` after the call does, or `between`
    after the work before it on its stream."""

    def __init__(self, script, index):
        self.script, self.index = script, index
        self.now, self.frames, self.events = 0, [], []

    def spend(self, length):
        self.now += length

    def _event(self, word, stack, *fields):
        self.events.append((word, self.index, ORIGIN + self.now, stack, *fields))

    @contextlib.contextmanager
    def frame(self, kind, name, stack=0, args=(), launches=False, first_args=()):
        start, order = self.now, len(self.events)
        self._event("enter", stack, self.script.name(kind, name), int(launches),
                    *self.script.args(first_args))
        yield
        self._event("leave", stack, *self.script.args(args))
        self.frames.append(Frame(kind, name, start, self.now, order))

    def function(self, name):
        return self.frame(FUNCTION, name)

    def range(self, name, domain=0):
        return self.frame(RANGE, name, stack=1 + domain)

    @contextlib.contextmanager
    def span(self, name):
        start = self.now
        yield
        self.script.late.append(("work", 5, self.index, self.script.name(RANGE, name),
                                 ORIGIN + start, ORIGIN + self.now, 0, 0, 0, 0))
        self.frames.append(Frame(RANGE, name, start, self.now, -1))

    def call(self, name, length, launches=False, **args):
        with self.frame(API_CALL, name, args=args.items(), launches=launches):
            self.spend(length)

    def enqueue(self, kind, name, length, device=0, stream=0, size=0, args=(), linked=True):
        script = self.script
        start = max(self.now + script.latency, script.free[device, stream] + script.between)
        script.free[device, stream] = start + length
        script.work.append(Work(self if linked else None, device, kind, name, self.now, start,
                                start + length))
        script.late.append(("work", 4 * linked, self.index, script.name(kind, name), ORIGIN + start,
                            ORIGIN + start + length, ORIGIN + self.now, device, stream, size,
                            *script.args(args)))
        return start + length

    def launch(self, name, length, kind=KERNEL, **options):
        self.enqueue(kind, name, length, **options)
        self.call("fakeLaunch", self.script.call, launches=True)

    def copy(self, name, length, size, source, target, blocks=True):
        end = self.enqueue(COPY, name, length, size=size, args=[("from", source), ("to", target)])
        self.call("fakeMemcpy", end + self.script.wake - self.now if blocks else self.script.call,
                  launches=True)

    def sync(self, name="fakeDeviceSynchronize"):
        self.call(name, max(0, max(self.script.free.values()) - self.now) + self.script.wake)

    def message(self, kind, name, peer=None, tag=0, sequence=0, size=0, communicator=1, members=4,
                start=None, wait_start=None, awaited=False):
        """A message that ends now: make it after its call. `kind` is "send", "receive",
        "collective" or "collective of all", and both starts are the last call's unless given."""
        kinds = ["send", "receive", "collective", "collective of all"]
        wait_start = self.frames[-1].start if wait_start is None else wait_start
        start = wait_start if start is None else start
        self.events.append(("message", kinds.index(kind) + 4 * awaited, self.index,
                            self.script.name(API_CALL, name), communicator, members,
                            0 if peer is None else peer + 1, tag + 1, size, sequence,
                            ORIGIN + start, ORIGIN + wait_start, ORIGIN + self.now))

    def _sample(self, kind, end, running, frames):
        self.script.samples.append(("sample", kind, self.index, ORIGIN + self.now, ORIGIN + end,
                                    running, *(self.script.name(FUNCTION, f) for f in frames)))

    def sample(self, *frames):
        """A frame is a name, or a tuple of that, its module and perhaps its source file."""
        self._sample(0, self.now, MS, frames)

    def block(self, length, *frames):
        self._sample(1, self.now + length, 0, frames)
        self.spend(length)


class Script:
    def __init__(self, pid=100, devices=1, call=4 * US, latency=10 * US, between=US, wake=2 * US,
                 rank=None, size=None, host="", wall_clock=0):
        """`wall_clock` is the host's date at time 0, in Unix ns. `size` is that of a rank's job."""
        self.rank, self.size, self.host, self.wall_clock = rank, size, host, wall_clock
        self.pid, self.devices = pid, devices
        self.call, self.latency, self.between, self.wake = call, latency, between, wake
        self.names, self.threads = {(LABEL, ""): 0}, {}
        self.work, self.late, self.samples = [], [], []
        self.free = collections.defaultdict(int)
        self.main = self.thread("main")

    def thread(self, name):
        self.threads[name] = Thread(self, len(self.threads))
        return self.threads[name]

    def name(self, kind, name):
        return self.names.setdefault((kind, name), len(self.names))

    def args(self, pairs):
        for name, value in pairs:
            yield self.name(LABEL, name)
            if isinstance(value, str):
                yield from (_LABEL, self.name(LABEL, value))
            else:
                yield from (_POINTER if name in ("allocated", "freed") else _UINT, value)

    def sense_memory(self, gpu, name, start, end, size):
        self.samples.append(("memory", gpu, name, ORIGIN + start, ORIGIN + end, size))

    @property
    def end(self):
        return max(*(thread.now for thread in self.threads.values()), *self.free.values(), 0)

    def _lines(self, shuffle):
        yield "run", ORIGIN, ORIGIN + self.end, self.host, self.wall_clock
        if self.rank is not None:
            yield "job", self.rank, self.size
        yield "process", self.pid
        for kind, name in self.names:
            text, module, file, *_ = (*name, "app.c") if isinstance(name, tuple) else (
                name, "/bin/app", "app.c")
            place = (module, file, 7 if file else 0) if kind == FUNCTION else ("", "", 0)
            yield "name", kind, *place, text
        for name, thread in self.threads.items():
            yield "thread", self.pid + thread.index, name
        for number in range(self.devices):
            yield "device", number

        # Threads, work and samples interleave in any way, and each keeps its own order.
        lists = [thread.events for thread in self.threads.values()] + [self.late, self.samples]
        queues = [collections.deque(events) for events in lists if events]
        while queues:
            queue = shuffle.choice(queues)
            for _ in range(min(len(queue), shuffle.randrange(1, 200))):
                yield queue.popleft()
            yield "flush",
            queues = [queue for queue in queues if queue]

    def write(self, folder, seed=0):
        trail = folder / (f"{self.pid}.trail" if self.rank is None else f"rank-{self.rank}.trail")
        lines = ("\t".join(map(str, line)) + "\n" for line in self._lines(random.Random(seed)))
        harness.run(harness.BUILD / "tests" / "write_trail", trail, input="".join(lines))
        return trail
