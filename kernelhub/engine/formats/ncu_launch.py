"""One launch as Nsight Compute saw it, and what a person or a model should read of it first."""

import functools
import re
import textwrap
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from kernelhub.engine import units
from kernelhub.engine.formats.kernel_names import short_name
from kernelhub.engine.formats.profiler_files import milliseconds_in

_PROMPT_LAUNCHES, _PROMPT_METRICS, _PROMPT_FINDINGS = 4, 16, 6
_RATE = re.compile(r"([KMGT]?)byte/s(?:econd)?", re.IGNORECASE)
_BYTES = {"": 1, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12}
_ASKED_FOR = "Command line profiler metrics"


class Metric(BaseModel):
    section: str
    name: str
    unit: str
    value: float | str = Field(description="Text where it is no number, such as n/a")

    @property
    def time_ms(self) -> float | None:
        length = milliseconds_in(self.unit)
        return self.value * length if length and isinstance(self.value, float) else None

    @property
    def text(self) -> str:
        if isinstance(self.value, str):
            return self.value
        figure = f"{self.value:,.12g}" if abs(self.value) < 1e10 else f"{self.value:,.0f}"
        return f"{figure}{'' if self.unit == '%' else ' '}{self.unit}".strip()

    @property
    def rounded(self) -> str:
        """The same for a value whichever way the profiler scaled its unit."""
        if isinstance(self.value, str):
            return self.value
        if self.time_ms:
            return units.duration(self.time_ms)
        if rate := _RATE.fullmatch(self.unit):
            return f"{units.significant(self.value * _BYTES[rate[1].upper()] / 1e9)} GB/s"
        return f"{units.significant(self.value)}%" if self.unit == "%" else f"{self.value:,.6g}"


class Finding(BaseModel):
    rule: str
    kind: str = Field(description="OPT for advice, WRN for a warning, INF for a remark")
    text: str
    gain_percent: float | None = Field(description="The profiler's estimate")
    gain_is_local: bool = Field(description="Of one hardware unit's efficiency, not of the time")


class ProfiledLaunch(BaseModel):
    id: str
    kernel: str
    device: str
    grid: str
    block: str
    count: int = Field(default=1, description="How many like launches this one is the median of")
    metrics: list[Metric] = []
    findings: list[Finding] = []

    @property
    def short_name(self) -> str:
        return short_name(self.kernel)

    @property
    def time_ms(self) -> float | None:
        duration = self._headline("Duration")
        return duration.time_ms if duration else None

    @property
    def headlines(self) -> dict[str, str]:
        found = {title: self._headline(title) for title in _headlines()}
        return {title: metric.rounded for title, metric in found.items() if metric}

    @property
    def advice(self) -> list[Finding]:
        """The findings that call for a change, those that promise most time first."""
        return sorted(
            (finding for finding in self.findings if finding.kind != "INF"),
            key=lambda f: (f.kind != "OPT", f.gain_is_local, -(f.gain_percent or 100)),
        )

    @property
    def remarks(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.kind == "INF"]

    def _headline(self, title: str) -> Metric | None:
        wanted = _headlines()[title]
        for metric in self.metrics:
            is_named = metric.name.lower() in wanted["names"] and isinstance(metric.value, float)
            if is_named and (metric.unit == "%") == wanted.get("percent", False):
                return metric
        return None


def lines_by_launch(launches: Iterable[ProfiledLaunch]) -> dict[str, list[str]]:
    """For a prompt: a few launches, each with its main metrics and advice."""
    lines: dict[str, list[str]] = {}
    for launch in launches:
        shape = f", grid {launch.grid}, block {launch.block}" if launch.grid else ""
        heading = f"{launch.short_name} on {launch.device}{shape}, from Nsight Compute"
        if heading not in lines and len(lines) < _PROMPT_LAUNCHES:
            lines[heading] = [
                textwrap.shorten(line, 600, placeholder="…") for line in _lines(launch)
            ]
    return lines


def _lines(launch: ProfiledLaunch) -> list[str]:
    lines = [f"{title}: {text}" for title, text in launch.headlines.items()]
    # Metrics that the user asked for by name matter to them; a full raw page has hundreds.
    is_few = len(launch.metrics) <= 2 * _PROMPT_METRICS
    shown = {name for wanted in _headlines().values() for name in wanted["names"]}
    lines += [
        f"{metric.name}: {metric.text}"
        for metric in launch.metrics
        if (is_few or metric.section == _ASKED_FOR)
        and isinstance(metric.value, float)
        and metric.name.lower() not in shown
    ]
    advice = []
    for finding in launch.advice[:_PROMPT_FINDINGS]:
        is_promising = finding.gain_percent and not finding.gain_is_local
        gain = f" (may save {finding.gain_percent:.0f}% of the time)" if is_promising else ""
        advice.append(f"{finding.rule}{gain}: {finding.text}")
    return lines[:_PROMPT_METRICS] + advice


@functools.cache
def _headlines() -> dict[str, Any]:
    table = tomllib.loads(Path(__file__).with_name("ncu_headlines.toml").read_text())
    return {k: v | {"names": {name.lower() for name in v["names"]}} for k, v in table.items()}
