"""From a model and its specification to a verified controller."""

from collections.abc import Iterator

from bench.measure import Finished, Row, figure, peer_program, run, settings
from bench.training import train

PLANTS = (
    "link",
    "two-masses",
    "servo",
    "levitation",
    "crane",
    "ball-and-beam",
    "four-tanks",
    "reactor",
)


def by_gradient(plant: str, *flags: object) -> Finished:
    return train(plant, f"--spec={plant}-spec", *flags)


def rows() -> Iterator[Row]:
    for plant in PLANTS:
        ours = by_gradient(plant)
        row = Row(f"`train {plant} --spec`", ours.cost(), "gradient")
        if peer := peer_program(f"gradient-{plant}"):
            seconds = run(peer).json()["seconds"]
            row.other, row.ratio = f"JAX {figure(seconds)} s", seconds / ours.seconds
        yield row
    longer = by_gradient("reactor", *settings(spec__settle=300))
    yield Row("the same, with episodes 4 times as long", longer.cost(), "gradient")
