from collections import Counter
from functools import partial
from typing import Any

from kernelhub.catalog.models import Variant
from kernelhub.engine.errors import FormatError
from kernelhub.engine.judge.judge import Judge
from kernelhub.engine.judge.verdict import Verdict
from kernelhub.engine.mep.plan import make_plan
from kernelhub.engine.runners.architectures import compile_for_architectures
from kernelhub.history.schemas import RegressionOut
from kernelhub.history.selectors import open_after
from kernelhub.jobs import lifecycle
from kernelhub.results.models import Measurement
from kernelhub.results.services import record_compilations
from tasks.attempt import Attempt
from tasks.predecessors import compare_with_the_past
from tasks.reviewed import reviewed_verdict

_LISTED = {"status", "message", "device", "time_ms", "speedup", "comparison"}


def benchmark(attempt: Attempt) -> tuple[str, dict[str, Any]]:
    """The result is the verdict on the job's variant, with a line for each one judged."""
    job = attempt.job
    others = Variant.objects.filter(pk__in=job.options["also"]).exclude(pk=attempt.variant.pk)
    variants = [attempt.variant, *others]
    verdicts = []
    with attempt.new_judge() as judge:
        for done, variant in enumerate(variants):
            attempt.report(done / len(variants), f"Judging {variant.name}")
            verdicts.append(_verdict(attempt, judge, variant))
            _compare(attempt, judge, variant)
            _compile_for_gpus(attempt, variant)
    findings = dict(job.versions.values_list("variant", "finding"))
    listed = [
        {"id": variant.pk, "name": variant.name, **verdict.model_dump(include=_LISTED)}
        | {"history": findings.get(variant.pk, "")}
        for variant, verdict in zip(variants, verdicts, strict=True)
    ]
    message = _tally(verdicts) if len(verdicts) > 1 else verdicts[0].message
    regressions = [RegressionOut.from_orm(each).model_dump(mode="json") for each in open_after(job)]
    if count := len(regressions):
        message += f" {count} regressions are open." if count > 1 else " A regression is open."
    result = {"variants": listed, "regressions": regressions}
    return message, verdicts[0].model_dump(mode="json") | result


def _verdict(attempt: Attempt, judge: Judge, variant: Variant, run: str = "") -> Verdict:
    label, job = _label(variant, run), attempt.job
    earlier = _recorded(attempt, label)
    if earlier and (verdict := reviewed_verdict(earlier)):
        return verdict
    try:
        verdict = judge.judge(
            variant.content, job.options["params"] if variant == job.variant else {}
        )
    except FormatError as error:
        if variant == job.variant:
            raise
        # Its restrictions exclude the job's sizes, which is no reason to stop for the rest.
        verdict = Verdict(status="unsupported", message=str(error))
    if commit := job.options.get("commit"):
        verdict.environment["commit"] = commit
    attempt.record(variant, verdict, label)
    return verdict


def _label(variant: Variant, run: str = "") -> str:
    return f"variant {variant.pk}{run}"


def _recorded(attempt: Attempt, label: str) -> Measurement | None:
    return attempt.job.measurements.filter(key=attempt.key(label)).first()


def _compare(attempt: Attempt, judge: Judge, variant: Variant) -> None:
    """Only a submission's job has versions."""
    if measurement := _recorded(attempt, _label(variant)):
        again = partial(_verdict, attempt, judge, variant, " again")
        for version in attempt.job.versions.filter(variant=variant, measurement=None):
            compare_with_the_past(attempt, judge, version, measurement, again)


def _compile_for_gpus(attempt: Attempt, variant: Variant) -> None:
    content, spec = variant.content, variant.revision.spec
    if not variant.compilations.exists():
        program = make_plan(spec, content, spec.timed_sizes, content.spec.default_params).program
        compiled = compile_for_architectures(program, content.language, attempt.checkpoint)
        with lifecycle.holding(attempt.job):
            record_compilations(variant, compiled)


def _tally(verdicts: list[Verdict]) -> str:
    words = {"ok": "correct", "unsupported": "not runnable here"}
    counts = Counter(
        "correct on the CPU only" if v.ok and v.emulated else words.get(v.status, "rejected")
        for v in verdicts
    )
    return (
        f"{len(verdicts)} variants: " + ", ".join(f"{n} {word}" for word, n in counts.items()) + "."
    )
