"""Kernel Tuner's cache files. Their times are in ms."""

import re
import statistics
from collections.abc import Iterator
from typing import Any

from kernelhub.engine.formats.results.dates import moment_of
from kernelhub.engine.formats.results.model import (
    Reading,
    Result,
    Skip,
    is_size,
    metrics_from,
    params_from,
    text_from,
)
from kernelhub.engine.formats.results.options import ReadOptions
from kernelhub.engine.formats.results.times import required_unit, samples_from

_TUNERS_OWN_TIMES = ("verification_time", "benchmark_time", "strategy_time", "framework_time")
_FAILED = 1e20
_NOT_MARKS = bytes(set(range(256)) - set(b'"{}'))
_LONGEST_RECORD = 16 << 20


def status_of(error: object) -> str:
    return "compile_error" if "compil" in str(error).lower() else "failed"


def closed(content: bytes) -> tuple[bytes, bool]:
    """A cache up to its last whole record, and whether a part of another followed."""
    plain = content.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    marks = plain.translate(None, _NOT_MARKS).replace(b'""', b"")
    braces = re.sub(rb'"[^"]*"?', b"", marks)
    depth = braces.count(b"{") - braces.count(b"}")
    end = plain.rindex(b'"') if marks.count(b'"') % 2 else len(plain)
    for mark in re.finditer(rb'"[^"]*"|[{}]', plain[max(0, end - _LONGEST_RECORD) : end][::-1]):
        if mark[0] == b"}" and depth == 2:  # Inside the file and its cache, between two records.
            after = end - mark.start()
            return content[:after] + b"}}", bool(content[after:].strip(b"},\0 \t\r\n"))
        depth += (mark[0] == b"}") - (mark[0] == b"{")
    return b'{"tune_params_keys": [], "cache": {}}', False


def read(document: dict[str, Any], options: ReadOptions, reading: Reading) -> Iterator[Result]:
    names = list(document.get("tune_params_keys") or document.get("tune_params") or ())
    kernel, device = text_from(document.get("kernel_name")), text_from(document.get("device_name"))
    sizes = {} if options.size_values else _sizes(document.get("problem_size"), reading)
    time_key, unit = options.time_column or "time", required_unit(options.time_unit, "ms")
    objectives = document.get("objective") or []
    objectives = [time_key, *([objectives] if isinstance(objectives, str) else objectives)]
    not_metrics = {*names, time_key, *_TUNERS_OWN_TIMES}

    def convert(record: dict[str, Any]) -> Iterator[Result]:
        result = Result(
            kernel=kernel,
            device=device,
            sizes=sizes,
            params=params_from({name: record[name] for name in names}),
            measured_at=moment_of(record.get("timestamp")),
        )
        if error := _error_in(record, objectives):
            result.fail(status_of(error), error)
        else:
            result.samples_ms = samples_from(record.get(f"{time_key}s"), unit)
            if time_key in record:
                result.set_time(record[time_key], unit)
            elif result.samples_ms:
                result.time_ms = statistics.fmean(result.samples_ms)
            else:
                raise Skip(f"it has no {time_key!r}; `time_column` names another key")
            result.metrics = metrics_from(record, not_metrics)
        yield result

    return reading.each(document["cache"].values(), convert)


def _error_in(record: dict[str, Any], objectives: list[str]) -> str:
    """The mark stands in the place of the objective, which need not be the time."""
    if error := record.get("__error__"):
        return str(error)
    for name in objectives:
        value = record.get(name)
        if isinstance(value, str) and value.endswith("Config"):
            return value
        if value in (_FAILED, -_FAILED):
            return f"Its {name} was given as {value}."
    if objectives[0] in record:
        return ""
    # An old cache does not name its objective.
    return next((v for v in record.values() if isinstance(v, str) and v.endswith("Config")), "")


def _sizes(problem_size: Any, reading: Reading) -> dict[str, int]:
    if problem_size is None:
        return {}
    stated = problem_size if isinstance(problem_size, list) else [problem_size]
    whole = [int(n) if isinstance(n, float) and n.is_integer() else n for n in stated]
    if len(whole) > 3 or not all(map(is_size, whole)):
        reading.notes.add(f"only whole numbers in the problem size {stated} were kept as sizes")
    return {name: size for name, size in zip("xyz", whole, strict=False) if is_size(size)}
