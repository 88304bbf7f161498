"""The first argument picks a scene; tests/e2e/test_python.py has what each should give."""

import os
import sys


def leaf():
    pass


class Shape:
    def area(self):
        def inner():
            leaf()
        inner()


class Stack(list):
    def append(self, item):
        super().append(item)


def numbers():
    try:
        yield 1
        yield 2
    finally:
        leaf()


class Pause:
    def __await__(self):
        yield


async def task():
    await Pause()
    leaf()


def fail():
    int.from_bytes(None)


def calls():
    Shape().area()
    Stack().append(1)
    sorted([1, 2], key=lambda number: leaf() or number)
    for _ in numbers():
        pass
    coroutine = task()
    for _ in coroutine.__await__():
        pass
    try:
        fail()
    except TypeError:
        leaf()
    generator = numbers()
    next(generator)
    try:
        generator.throw(KeyError)
    except KeyError:
        leaf()


def descend(depth, at_bottom):
    if depth:
        descend(depth - 1, at_bottom)
    else:
        at_bottom()


def deep(depth):
    sys.setrecursionlimit(int(depth) + 100)
    descend(int(depth), leaf)


def reuse():
    addresses = set()
    for number in range(300):
        code = compile("pass", f"made{number % 100}.py", "exec")
        addresses.add(id(code))
        exec(code)
        del code
    assert len(addresses) < 100


def native(path):
    import ctypes
    library = ctypes.CDLL(path)

    def launches():
        library.launch()
        leaf()

    def in_c_thread():
        leaf()

    def calls_c():
        library.call_back(callback)

    callback, for_thread = map(ctypes.CFUNCTYPE(None), (launches, in_c_thread))
    outer = ctypes.CFUNCTYPE(None)(lambda: descend(900, calls_c))
    calls_c()
    library.call_back(outer)
    for depth in range(16):
        descend(depth, launches)
    library.call_back_in_thread(for_thread)


def trains(path):
    import ctypes
    import threading
    library = ctypes.CDLL(path)

    @ctypes.CFUNCTYPE(None)
    def hook():
        threading.current_thread()
        library.launch()

    def backward():
        library.call_back_in_thread(hook)

    for _ in range(3):
        library.launch()
        backward()


def work(times):
    for _ in range(int(times)):
        leaf()


def threads():
    import _thread
    import threading

    def rename():
        threading.current_thread().name = "renamed"
        work(20)

    def raw():
        work(30)
        done.release()

    started = [threading.Thread(target=work, args=[10], name="wörker with a long name"),
               threading.Thread(target=rename)]
    for thread in started:
        thread.start()
    done = _thread.allocate_lock()
    done.acquire()
    _thread.start_new_thread(raw, ())
    done.acquire()
    for thread in started:
        thread.join()


def workers(method):
    import multiprocessing
    leaf()
    context = multiprocessing.get_context(method)
    started = [context.Process(target=work, args=[times]) for times in (10, 20)]
    for process in started:
        process.start()
    for process in started:
        process.join()


def exits():
    work(5)
    os._exit(3)


def killed():
    work(5)
    os.kill(os.getpid(), 9)


def profiles():
    import cProfile
    work(1)
    with cProfile.Profile() as profile:
        work(20)
    work(300)
    print(*(row.callcount for row in profile.getstats() if row.code is leaf.__code__))


def hooks(setter):
    seen = []
    work(1)
    getattr(sys, setter)(lambda frame, event, _: seen.append((frame.f_code.co_name, event)))
    work(20)
    getattr(sys, setter)(None)
    work(300)
    print(seen.count(("leaf", "call")))


def listens():
    import threading

    def listen():
        events = []
        sys.setprofile(lambda frame, event, _: events.append(event))
        leaf()
        sys.setprofile(None)
        print(*events)
        work(10)

    listen()
    thread = threading.Thread(target=listen)
    thread.start()
    thread.join()


def with_torch():
    def start():
        yield sys.setprofile(lambda frame, event, _: events.append(event))

    __import__("torch")
    events, starting = [], start()
    next(starting)
    leaf()
    sys.setprofile(None)
    print(*events)


def floods(first_signal):
    """Its parent is the recorder."""
    import signal
    os.kill(os.getppid(), int(first_signal))
    work(300000)
    os.kill(os.getppid(), signal.SIGCONT)


def is_traced():
    """Asks how it runs, as only a program that knew of the plugin could."""
    if sys.version_info >= (3, 12):
        return sys.monitoring.get_events(4) != 0
    import ctypes
    ctypes.pythonapi.PyThreadState_Get.restype = ctypes.POINTER(ctypes.c_size_t)
    return ctypes.pythonapi.PyThreadState_Get()[7 if sys.version_info < (3, 11) else 8] != 0


def outlasts():
    while is_traced():
        work(1000)
    print("untraced")


def surroundings():
    def overflow(depth):
        try:
            return overflow(depth + 1)
        except RecursionError:
            return depth

    print(sys.path, sorted(sys.modules), sys.getprofile(), sys.gettrace(), sys.flags, overflow(0))
    fail()


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
