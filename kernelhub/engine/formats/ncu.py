"""The details and raw pages of `ncu --csv`."""

import re
from collections import defaultdict
from collections.abc import Sequence

from kernelhub.engine.formats.kernel_names import function_of, same_function, short_name
from kernelhub.engine.formats.ncu_launch import Finding, Metric, ProfiledLaunch, lines_by_launch
from kernelhub.engine.formats.profiler_files import NCU_EXPORT, profile_lines
from kernelhub.engine.formats.table import Row, Table, find_table, number
from kernelhub.engine.mep.model import Place, Variant

MOST_LAUNCHES = 12

_KERNEL = "kernelname|functionname"
_CARD = "device__attribute_display_name"
_COUNTING_UNITS = {"", "ns", "nsecond", "byte", "cycle", "inst", "sector", "thread", "request"}


def prompt_lines(content: bytes, name: str, variant: Variant) -> dict[str, list[str]]:
    return lines_by_launch(launches_of(content, name, variant))


def launches_of(
    content: bytes, name: str, variant: Variant, kernel: str = ""
) -> list[ProfiledLaunch]:
    """The launches of the variant's kernels, or of `kernel` where the profile calls it that."""
    launches = find_launches(profile_lines(content, name), name)
    if not launches:
        raise Place(name).error(f"holds no Nsight Compute metrics; export them with `{NCU_EXPORT}`")
    wanted = [kernel] if kernel else sorted({str(call.kernel) for call in variant.spec.calls()})
    matching = [each for each in launches if any(same_function(each.kernel, w) for w in wanted)]
    if not matching:
        held = list(dict.fromkeys(function_of(launch.kernel)[:80] for launch in launches))
        more = f" and {len(held) - 10} more" if len(held) > 10 else ""
        raise Place(name).error(
            f"has no launch of {' or '.join(wanted)}; it profiles {', '.join(held[:10])}{more}"
        )
    return _typical(matching)


def find_launches(lines: Sequence[str], name: str) -> list[ProfiledLaunch]:
    table = find_table(lines, name, [_KERNEL, "id"])
    if not table:
        return []
    is_raw = table.column("metricname") is None
    launches = _raw_page(table) if is_raw else _details_page(table)
    for launch in launches:
        names = (m.value for m in launch.metrics if m.name.lower() == _CARD)
        launch.device = str(next(names, launch.device))[:200]
    return [launch for launch in launches if launch.metrics or launch.findings]


def _details_page(table: Table) -> list[ProfiledLaunch]:
    """A row for each metric or finding."""
    section, name, unit, value = map(
        table.column, ("sectionname", "metricname", "metricunit", "metricvalue")
    )
    rule, kind, text, scope, gain = map(
        table.column,
        ("rulename", "ruletype", "ruledescription", "estimatedspeeduptype", "estimatedspeedup"),
    )
    if value is None:
        raise Place(table.file).error(
            "has no column 'Metric Value'; export it without --print-summary"
        )
    mark = table.decimal_mark(
        (row[column] for row in table.rows for column in (value, gain)),
        whole=(row[value] for row in table.rows if row[unit] in _COUNTING_UNITS),
    )
    launches = []
    for launch, rows in _launch_rows(table, table.rows):
        for row in rows:
            if row[name]:
                launch.metrics.append(_metric(row[section], row[name], row[unit], row[value], mark))
            elif row[text]:
                finding = Finding(
                    rule=row[rule],
                    kind=row[kind].upper(),
                    text=row[text],
                    gain_percent=number(row[gain].replace(",", "."), "."),
                    gain_is_local=row[scope].lower() == "local",
                )
                launch.findings.append(finding)
        launches.append(launch)
    return launches


def _raw_page(table: Table) -> list[ProfiledLaunch]:
    """A column for each metric, a row of units, and then a row for each launch."""
    columns = [column for column, title in enumerate(table.header) if re.match(r"[\w.:]+__", title)]
    if not columns or not table.rows:
        return []
    units, *rows = table.rows
    if units[table.column(_KERNEL)]:
        raise table.error(units, "should hold the metrics' units, with ID as the first column")
    mark = table.decimal_mark(
        (row[column] for row in rows for column in columns),
        whole=(row[c] for row in rows for c in columns if units[c] in _COUNTING_UNITS),
    )
    launches = []
    for launch, (row, *_) in _launch_rows(table, rows):
        for column in filter(row.__getitem__, columns):
            name = table.header[column]
            section = name.partition("__")[0]
            launch.metrics.append(_metric(section, name, units[column], row[column], mark))
        launches.append(launch)
    return launches


def _launch_rows(table: Table, rows: list[Row]) -> list[tuple[ProfiledLaunch, list[Row]]]:
    process, id_, kernel, grid, block, device, capability = map(
        table.column, ("processid", "id", _KERNEL, "gridsize", "blocksize", "device(name)?", "cc")
    )
    groups = defaultdict(list)
    for row in rows:
        if row[kernel] and row[id_]:
            groups[row[process], row[id_], row[kernel]].append(row)
    found = []
    for group in groups.values():
        row = group[0]
        # The column holds the card's index. Only the raw page has its name.
        card = row[device] if re.search("[A-Za-z]", row[device]) else "an NVIDIA GPU"
        if level := number(row[capability].replace(",", "."), "."):
            card += f" of compute capability {level:.1f}"
        launch = ProfiledLaunch(
            id=row[id_], kernel=row[kernel], device=card, grid=row[grid], block=row[block]
        )
        found.append((launch, group))
    return found


def _metric(section: str, name: str, unit: str, cell: str, mark: str) -> Metric:
    value = number(cell, mark)
    return Metric(section=section, name=name, unit=unit, value=cell if value is None else value)


def _typical(launches: list[ProfiledLaunch]) -> list[ProfiledLaunch]:
    """The median launch of each kernel and shape. Each kernel's costliest shape comes first."""
    alike = defaultdict(list)
    for launch in launches:
        alike[launch.kernel, launch.device, launch.grid, launch.block].append(launch)
    firsts: dict[str, ProfiledLaunch] = {}
    others = []
    for group in sorted(alike.values(), key=lambda g: -sum(each.time_ms or 0 for each in g)):
        median = sorted(group, key=lambda launch: launch.time_ms or 0)[(len(group) - 1) // 2]
        median.count = len(group)
        if firsts.setdefault(short_name(median.kernel), median) is not median:
            others.append(median)
    return [*firsts.values(), *others][:MOST_LAUNCHES]
