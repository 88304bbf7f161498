"""`inspect --shake` on a GPU."""

from concurrent.futures import ThreadPoolExecutor

import harness
import inspecting
from inspecting import build, inspect, line_of

pytestmark = inspecting.NEEDS_GPU


def shaken(run):
    return harness.report(run.trail)["inspect"]["shake"]


def test_the_race_passes_100_plain_runs():
    program = build("rare_race.cu")
    with ThreadPoolExecutor(8) as pool:
        outputs = list(pool.map(lambda _: harness.run(program).stdout, range(100)))
    assert outputs == ["ok\n"] * 100


def test_the_race_fails_is_reduced_to_its_line_and_replays(tmp_path):
    run = inspect(tmp_path, ["--shake"], build("rare_race.cu"), status=1)
    print(run.stderr)
    assert "failed in 3 of 3 more runs" in run.stderr
    [point] = shaken(run)["points"]
    assert (point["line"], point["delay"]) == (line_of("rare_race.cu", "fill"), "before_write")

    replay = inspect(tmp_path, ["--shake-replay", "run.shake"], build("rare_race.cu"),
                     name="replay.trail", status=1)
    assert replay.stdout.startswith("wrong\n")
    assert shaken(replay) == shaken(run)


def test_its_fixed_twin_passes(tmp_path):
    run = inspect(tmp_path, ["--shake", "--shake-runs", "3"], build("rare_race.cu"), "fixed")
    assert run.stdout.startswith("ok\n" * 4)
    assert line_of("rare_race.cu", "fill") in [point["line"] for point in shaken(run)["points"]]
    assert not (tmp_path / "run.shake").exists()


def test_a_cublas_product_is_unchanged(tmp_path):
    run = inspect(tmp_path, ["--shake", "--shake-runs", "1", "--shake-seed", "2"],
                  build("cublas_product.cu"))
    assert run.stdout.startswith("ok\n" * 2)
    assert {"before_read", "after_wait"} <= {point["delay"] for point in shaken(run)["points"]}
