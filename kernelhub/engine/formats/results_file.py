"""KernelHub's own file of verdicts, with the MEPs and variants that they are about."""

import base64
import binascii
import json
import math
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, Field

from kernelhub.engine.errors import BadRequest
from kernelhub.engine.judge.verdict import Verdict
from kernelhub.engine.mep.fields import Table
from kernelhub.engine.mep.model import Mep, Place, Variant
from kernelhub.engine.mep.parse import parse_mep, parse_variant, reader_of, validate
from kernelhub.engine.mep.plan import choose_params
from kernelhub.engine.mep.sizes import choose_sizes
from kernelhub.engine.runners.devices import Device

FORMAT, VERSION = "kernelhub-results", 1

DeviceName = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00]*$")]


class DeviceEntry(Table):
    kind: Literal["cpu", "gpu"]
    properties: dict[str, int | str]


class Result(Table):
    name: str
    variant: dict[str, Any]
    files: dict[str, str]
    measured_at: Annotated[AwareDatetime, Field(gt=datetime(2000, 1, 1, tzinfo=UTC))]
    verdict: Verdict

    def content(self, mep: Mep) -> Variant:
        return parse_variant(mep, self.variant, reader_of(self.files), Place(self.name))


class KernelEntry(Table):
    mep: dict[str, Any]
    files: dict[str, str]
    data_files: dict[str, str] = Field({}, description="In base64")
    results: list[Result] = []

    def content(self) -> Mep:
        try:
            data = {name: base64.b64decode(text) for name, text in self.data_files.items()}
        except (binascii.Error, ValueError):
            raise BadRequest("data_files: not base64") from None
        texts = reader_of(self.files)
        return parse_mep(self.mep, lambda name: data.get(name, texts(name)))


class ResultsFile(Table):
    format: str = FORMAT
    version: int = VERSION
    devices: dict[DeviceName, DeviceEntry] = {}
    kernels: list[KernelEntry] = []

    def add(
        self, mep: Mep, verdicts: Mapping[str, tuple[Variant, Verdict]], device: Device
    ) -> None:
        self.devices[device.name] = DeviceEntry(kind=device.kind, properties=device.properties)
        results = [
            Result(
                name=name,
                variant=variant.spec.keys_set(),
                files=dict(variant.files),
                measured_at=datetime.now(UTC),
                verdict=verdict,
            )
            for name, (variant, verdict) in verdicts.items()
        ]
        data = {name: base64.b64encode(blob).decode() for name, blob in mep.data_files.items()}
        self.kernels.append(
            KernelEntry(
                mep=mep.spec.keys_set(), files=mep.sources, data_files=data, results=results
            )
        )

    def renamed(self, kernel: str | None, device: str | None) -> "ResultsFile":
        copy = self.model_copy(deep=True)
        for key, name, held in (("kernel", kernel, self.kernels), ("device", device, self.devices)):
            if name and len(held) != 1:
                raise Place("", key).error(
                    f"cannot rename, since the file holds {len(held)} {key}s"
                )
        if kernel:
            copy.kernels[0].mep["name"] = kernel
        if device:
            old_name, copy.devices[device] = copy.devices.popitem()
            for result in (result for entry in copy.kernels for result in entry.results):
                if result.verdict.device == old_name:
                    result.verdict.device = device
        return copy

    def fault_of(self, result: Result, mep: Mep, variant: Variant) -> str | None:
        """Why a result may not be stored, if it may not."""
        verdict = result.verdict
        if verdict.device not in self.devices:
            return "it did not run" if verdict.device is None else "its device is not listed"
        figures = (verdict.time_ms, verdict.speedup, verdict.baseline_ms, *verdict.samples_ms)
        if not all(figure is None or 0 < figure < 1e12 for figure in figures):
            return "a time or speed-up is not a positive, plausible number"
        if (verdict.time_ms is None) == (verdict.ok and not verdict.emulated):
            return "a time belongs with an ok verdict from real hardware, and only there"
        if verdict.cache_mode not in ((None,) if verdict.emulated else ("cold", "warm")):
            return "its cache mode is neither cold nor warm"
        try:
            chosen = choose_sizes(mep.spec, verdict.sizes), choose_params(variant, verdict.params)
        except BadRequest as error:
            return str(error)
        return None if chosen == (verdict.sizes, verdict.params) else "it omits a size or parameter"


def read_results(content: bytes, name: str) -> ResultsFile:
    place = Place(name)
    try:
        keys = json.loads(content, parse_float=_finite, parse_constant=_finite)
        if "\\u0000" in json.dumps(keys, ensure_ascii=False).encode().decode().replace("\\\\", ""):
            raise ValueError("it holds a NUL character")
    except (ValueError, RecursionError) as error:
        raise place.error(f"is not a KernelHub results file: {error}") from None
    if not isinstance(keys, dict) or keys.get("format") != FORMAT:
        raise place.error("is not a KernelHub results file, such as `make gpu-check` writes")
    if keys.get("version") != VERSION:
        raise place.error(f"is version {keys.get('version')!r}; this KernelHub reads {VERSION}")
    return validate(ResultsFile, keys, place)


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return value
