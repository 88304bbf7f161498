"""Runs several programs in turns, so that a machine whose speed drifts treats them all alike."""

import os
import random
import select
import subprocess
import sys
from pathlib import Path


class Player:
    """A program that runs a round when it is asked to, and answers with its time."""

    def __init__(self, command: list[str], stem: Path) -> None:
        self.command = command
        self.log = Path(f"{stem}.log")
        # With both ends open, neither opening blocks.
        self.pipes = [Path(f"{stem}.in"), Path(f"{stem}.out")]
        for pipe in self.pipes:
            os.mkfifo(pipe)
        self.ask, self.answer = (os.open(pipe, os.O_RDWR) for pipe in self.pipes)
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log,
                                            env={**os.environ, "TURNS": str(stem)})

    def play(self, size: int) -> float:
        os.write(self.ask, b"%d\n" % size)
        while not select.select([self.answer], [], [], 1)[0]:
            if self.process.poll() is not None:
                sys.exit(f"{' '.join(self.command)} failed:\n{self.log.read_text()}")
        return float(os.read(self.answer, 100))

    def dismiss(self) -> None:
        os.close(self.ask)
        os.close(self.answer)
        for pipe in self.pipes:
            pipe.unlink()


def take_turns(commands: dict[str, list[str]], folder: Path, size: int, starts: int,
               rounds: int) -> dict[str, list[float]]:
    """The times of each command, which is started `starts` times and has `rounds` in each."""
    times: dict[str, list[float]] = {name: [] for name in commands}
    shuffler = random.Random(1)
    for _ in range(starts):
        players = {name: Player(command, folder / f"turns-{number}")
                   for number, (name, command) in enumerate(commands.items())}
        for player in players.values():
            player.play(size)
        for _ in range(rounds):
            for name in shuffler.sample(list(players), len(players)):
                times[name].append(players[name].play(size))
        for player in players.values():
            player.dismiss()
        # Not checked: an nsys without its importer records, and then fails.
        for player in players.values():
            player.process.wait()
    return times
