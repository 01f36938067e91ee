"""The facts of a learned cascade's inspection, for a terminal."""

from wiry_detector.inspection.base import Facts, describe_model
from wiry_detector.methods.learned.model import ALWAYS, NEVER
from wiry_detector.util.tables import columns, number

MOST_PROPOSALS = 20
RUNS_ON = ("the whole input", "survivors", "each proposal")


def describe_cascade(facts: Facts, frame_shape: tuple[int, int]) -> str:
    rows = [
        ("Reports", ", ".join(facts["labels"])),
        ("Input", "{}x{} px, for a frame of {}x{}".format(*facts["input"], *frame_shape[::-1])),
        ("Cells", ", ".join(map(str, facts["strides"])) + " px of the input, by level"),
        ("Objectness needed", ", ".join(map(_threshold, facts["thresholds"]))),
        ("Smallest object", f"{facts['smallest_share']:.0%} of that frame's height"),
        ("Kernels", facts["instructions"]),
    ]
    phases = [
        [
            phase["name"].capitalize(),
            runs_on,
            phase["layers"],
            f"{phase['weights']:,}",
            f"{phase['multiply_adds'] / 1e6:.1f} million",
        ]
        for phase, runs_on in zip(facts["phases"], RUNS_ON, strict=True)
    ]
    heads = ["Phase", "Runs on", "Layers", "Weights", "Multiply-adds, at most"]
    return describe_model(facts, rows, columns([heads, *phases], n_left=2))


def _threshold(objectness: float) -> str:
    return {ALWAYS: "any", NEVER: "not searched"}.get(objectness, f"{objectness:+.2f}")


def describe_image(facts: Facts) -> str:
    return "\n\n".join([_levels(facts), _proposals(facts["proposals"]), _walk(facts)])


def _levels(facts: Facts) -> str:
    rows = [
        [n, "{}x{}".format(*one["size"]), f"{one['cell'][1]:.0f}", one["survivors"], one["voters"]]
        for n, one in enumerate(facts["levels"], 1)
    ]
    table = columns([["Level", "Cells", "Cell (px)", "Survivors", "Voters"], *rows])
    return "Searched at {}x{} px\n".format(*facts["input"]) + table


def _proposals(proposals: list[Facts]) -> str:
    if not proposals:
        return "No proposal, so nothing was found"
    heads = ["Proposal", "Outcome", "Box", "Votes", "First score", "Verdict", "Clarity", "Score"]
    rows = [
        [
            f"{n} {one['label']}",
            one["outcome"],
            "x={:.0f} y={:.0f} w={:.0f} h={:.0f}".format(*one["box"]),
            *(
                number(one[name])
                for name in ("votes", "first_score", "verdict", "clarity", "score")
            ),
        ]
        for n, one in enumerate(proposals[:MOST_PROPOSALS], 1)
    ]
    rest = len(proposals) - len(rows)
    return columns([heads, *rows], n_left=3) + f"\nand {rest} more in --json" * bool(rest)


def _walk(facts: Facts) -> str:
    rows = [
        [
            n,
            "votes" if cell["votes"] else f"dropped in phase {2 if cell['kept'] else 1}",
            number(cell["objectness"], "+.2f"),
            _threshold(cell["threshold"]),
            *map(number, cell["chances"].values()),
        ]
        for n, cell in enumerate(facts["walk"], 1)
    ]
    heads = ["Level", "Cell", "Objectness", "Needs", *facts["classes"]]
    where = "Pixel ({}, {})".format(*facts["pixel"])
    table = columns([heads, *rows], n_left=2)
    return f"{where}, with the chances that the second phase gives, or would give:\n{table}"
