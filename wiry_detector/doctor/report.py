"""The doctor's result, and its text."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from wiry_detector.doctor.discovery import TF_INPUTS, Discovery, unused_images
from wiry_detector.doctor.examination import Examination
from wiry_detector.doctor.findings import Finding, judge
from wiry_detector.io.recordings.topic_choice import TopicChoice


@dataclass
class Section:
    title: str
    facts: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class Report:
    sections: list[Section]
    commands: dict[str, list[str]]
    """Lines of shell, under their headings."""

    @property
    def findings(self) -> list[Finding]:
        return [finding for section in self.sections for finding in section.findings]

    @property
    def has_faults(self) -> bool:
        return any(finding.is_fault for finding in self.findings)

    def text(self) -> str:
        # Frames and encodings are whatever a message says, and could steer the terminal.
        return "\n".join(
            "".join(char if char.isprintable() else repr(char)[1:-1] for char in line)
            for line in self._lines()
        )

    def _lines(self) -> Iterator[str]:
        for section in self.sections:
            yield section.title
            width = max(map(len, ["calibration", *section.facts]))
            yield from (f"  {name:{width}}  {fact}" for name, fact in section.facts.items())
            for finding in section.findings:
                yield f"  {'FAULT' if finding.is_fault else 'warning':{width}}  {finding.text}"
                if finding.remedy:
                    yield f"  {'':{width}}  Remedy: {finding.remedy}."
            yield ""
        n_faults = sum(finding.is_fault for finding in self.findings)
        yield f"{_count(n_faults, 'fault')}, {_count(len(self.findings) - n_faults, 'warning')}."
        for heading, commands in self.commands.items():
            if commands:
                yield from ("", f"{heading}{' (once the faults are mended)' if n_faults else ''}:")
                yield from (f"  {command}" for command in commands)


def camera_sections(examined: list[Examination]) -> list[Section]:
    sections = []
    for one in examined:
        section = Section(f"Camera {one.camera.image}", dict(_facts(one)), judge(one))
        place = one.camera.namespace, one.frame_id
        twins = [o for o in examined if o is not one and (o.camera.namespace, o.frame_id) == place]
        if twins and one.frame_id:
            text = f"{twins[0].camera.image} names the frame '{one.frame_id}' too"
            remedy = "give each camera a frame of its own; if they are one, choose with --topic"
            section.findings.append(Finding(False, text, remedy))
        sections.append(section)
    return sections


def other_sections(
    choice: TopicChoice, found: Discovery, examined: list[Examination]
) -> list[Section]:
    unused = unused_images(choice, found, [one.camera for one in examined])
    return [Section("Other images", unused)] if unused else []


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _facts(one: Examination) -> Iterator[tuple[str, str]]:
    inputs, geometry = one.camera.inputs, one.geometry
    if one.arrivals:
        yield "images", ", ".join(_image_facts(one))
    if one.camera.transports:
        yield "transports", ", ".join(one.camera.transports)
    view = ""
    if geometry:
        sides = geometry.camera.rays(geometry.camera.border()[[1, 3]])[:, 0]
        view = f", {np.degrees(np.arctan(np.abs(sides))).sum():.0f} degrees wide"
    yield "calibration", inputs.get("camera_info", "none") + view
    yield "depth", inputs.get("depth", "none")
    if "scan" in inputs:
        yield "scan", inputs["scan"]
    topics = ", ".join(topic for name, topic in inputs.items() if name in TF_INPUTS)
    yield "transforms", topics or "none"
    if one.frame_id:
        line = " > ".join(reversed(one.rig.transforms.ancestors(one.frame_id)))
        is_body = geometry and geometry.axes is not None and geometry.axes[0, 0] != 1
        yield "frames", line + (" (a body frame)" if is_body else "")
    if geometry and (height := geometry.mount.height) is not None:
        pitch = -math.degrees(math.asin(np.clip(geometry.mount.rotation[2, 2], -1, 1)))
        tilt = f"{abs(pitch):.1f} degrees {'up' if pitch < -0.05 else 'down'}"
        measured = " (measured)" if geometry.mount.height_error else ""
        yield "mounting", f"{height:.2f} m above the floor{measured}, looking {tilt}"


def _image_facts(one: Examination) -> Iterator[str]:
    if one.shape:
        yield f"{one.shape[1]}x{one.shape[0]} {'grey' if len(one.shape) == 2 else 'colour'}"
    stamps, arrived = np.array(one.arrivals).T
    steps = np.diff(stamps if stamps.all() else arrived)
    steps = steps[steps >= 0]
    yield f"{len(steps) / steps.sum():.1f} Hz" if steps.any() else _count(len(stamps), "image")
    if 0 <= (delay := np.median(arrived - stamps)) < 2:
        yield f"{1000 * delay:.0f} ms old on arrival"
