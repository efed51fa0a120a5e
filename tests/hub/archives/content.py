"""A project with something of every kind, all made up, and ways to look inside an archive."""

import io
import json
import zipfile
from datetime import UTC, datetime, timedelta

import numpy as np
from django.contrib.auth.models import User

from kernelhub.accounts.models import Project
from kernelhub.applications.services import record_validation
from kernelhub.archives.manifest import MANIFEST
from kernelhub.archives.restoring import restore
from kernelhub.archives.writing import export
from kernelhub.catalog.services import store_mep
from kernelhub.engine.extract.request import Request
from kernelhub.engine.judge.verdict import Verdict
from kernelhub.engine.mep.bundle import pack
from kernelhub.engine.mep.parse import read_mep
from kernelhub.engine.optimize.candidate import Candidate
from kernelhub.engine.patch.validation.report import ValidationReport
from kernelhub.engine.runners.architectures import Compilation
from kernelhub.history import schedules, versions
from kernelhub.history.commits import Checkout
from kernelhub.history.models import Regression, Version
from kernelhub.history.services import accept
from kernelhub.jobs.models import Job
from kernelhub.jobs.services import create_job
from kernelhub.notes.services import add_note
from kernelhub.patterns.models import Pattern
from kernelhub.patterns.services import merge_pattern
from kernelhub.profiles.services import add_profile, attach_metrics
from kernelhub.results import curation
from kernelhub.results.models import Device, Measurement, Series
from kernelhub.results.recording import record
from kernelhub.results.services import record_compilations
from kernelhub.sources import services as sources
from tests.formats.samples import NSYS
from tests.hub.records import CPU, GPU, imported, imported_variant, measured, variant_of
from tests.patterns.samples import COLUMN_SUMS, INTERCHANGED
from tests.patterns.tries import IDEA, kernel, rewrite, tried
from tests.support import prefix_sum

LONG_AGO = datetime(2024, 2, 29, 23, 59, 59, 123456, UTC)
SCALE = b"""void scale(int n, float *x) {
    #pragma omp parallel for
    for (int i = 0; i < n; i++) x[i] *= 2;
}"""


def fill(project):
    project.description = "Made-up kernels — für Tests"
    project.save()
    curator = User.objects.create_user("first-curator", password="not-for-export")
    project.memberships.create(user=curator, role="curator")
    project.memberships.create(user=User.objects.create_user("first-viewer"), role="viewer")
    store_mep(project, _with_data_and_reference(), curator)
    original = store_mep(project, prefix_sum.mep(), curator)[0].original
    fast = _judged(project, original, curator)
    _imported(project, curator)
    _jobs(original, fast, curator)
    _from_applications(project, fast, curator)
    add_note(curator, original.kernel, fast, "Ship **this** one.")
    schedules.set_schedule(original.kernel, fast, Device.objects.get(name=CPU), 24, curator)
    return project


def _with_data_and_reference():
    toml = prefix_sum.TOML.replace("12000", "4").replace(
        'role = "in" }', 'role = "in", fill = { file = "x.npy" } }'
    )
    toml += toml[toml.index("[original]") :].replace("original", "reference")
    np.save(data := io.BytesIO(), np.arange(4, dtype="int32"))
    texts = {"mep.toml": toml, "original.c": prefix_sum.ORIGINAL, "reference.c": prefix_sum.FAST}
    return read_mep(({n: t.encode() for n, t in texts.items()} | {"x.npy": data.getvalue()}).get)


def _judged(project, original, curator):
    measured(original, 1.0, samples_ms=[0.99, 1.0, 1.01], environment={"compiler": "made-up 1"})
    tried(fast := rewrite(original, prefix_sum.FAST, IDEA), 40)
    tried(rewrite(original, prefix_sum.WRONG), None)
    tried(rewrite(fast, prefix_sum.SLOWER), 0.5)
    tried(rewrite(kernel(project, "columns", COLUMN_SUMS), INTERCHANGED), 6)
    measured(variant_of(original, "too-good"), 1e-6, held="Faster than memory allows.")
    measured(variant_of(original, "emulated"), None, status="ok", emulated=True, cache_mode=None)
    for name, target in (("Again", project.patterns.get()), ("Known", Pattern.objects.first())):
        merge_pattern(project.patterns.create(name=name, applies_when="", change="So."), target)
    record_compilations(fast, [Compilation(architecture="sm_80", compiler="made-up", status="ok")])
    curation.pin(curator, Series.objects.filter(variant=original), "It is the simplest.")
    return fast


def _imported(project, curator):
    variant = imported_variant(project)
    facts = {"sizes": {"N": 8, "M": 4}, "metrics": {"energy": 1.5, "registers": 32}}
    times = [1.0, 1.001, 0.999] * 5 + [2.0, 2.001, 1.999, 2.0]
    record(
        imported(variant, ms, measured_at=LONG_AGO + timedelta(days=day), key=f"{day}", **facts)
        for day, ms in enumerate(times)
    )
    params = {"z": 1, "type": "float4", "ratio": 0.5, "fused": True}
    record([imported(variant, None, params=params, message="It did not build.", **facts)])
    record([imported(variant, 0.001, params={"z": 2}, provenance="reported", **facts)])
    lucky = Measurement.objects.filter(provenance="reported")
    curation.review(curator, lucky, Measurement.Review.REJECTED, "The clock was wrong.")
    accept(Regression.objects.get(), curator, "A safer driver.")
    Device.objects.filter(name=GPU).update(peak_gb_s=900.5, properties={"warp_size": 32})
    Device.objects.get(name=GPU).aliases.create(name="Made-up GPU (old name)")


def _jobs(original, fast, curator):
    ended = {"state": "succeeded", "progress": 1, "started_at": LONG_AGO, "finished_at": LONG_AGO}
    job = create_job("benchmark", original, curator, options={"also": [fast.pk]})
    listed = [{"id": fast.pk, "name": fast.name, "status": "unsupported", "message": "Not here."}]
    Job.objects.filter(pk=job.pk).update(result={"status": "ok", "variants": listed}, **ended)
    Measurement.objects.filter(variant=original).update(job=job)
    job.log.create(text="Judging original")
    slow = fast.children.get()
    for variant, commit in ((fast, "a" * 40), (slow, "b" * 40)):
        versions.note_submission(job, {"mine": variant}, Checkout(commit=commit))
    second, first = Version.objects.all()
    before, after = (Measurement.objects.get(variant=variant) for variant in (fast, slow))
    versions.conclude(first, before, "The first.")
    slower = versions.add_regression(after, first, versions.Slowdown(0.025, 2, True))
    versions.conclude(second, after, "Slower.", slower)

    content = variant_of(original, "proposed", origin="llm")
    for kind, key, options in (("optimize", "best", {}), ("port", "port", {"language": "cuda"})):
        job = create_job(kind, original, curator, options=options)
        candidate = Candidate(round=1, slot=1, messages=[{"role": "user", "content": "Faster."}])
        candidate.adopt(content.content, Verdict(status="ok", message="", time_ms=0.5))
        stored = {"summary": candidate.summary(), "record": candidate.model_dump_json()}
        job.candidates.create(name=candidate.name, variant=content, **stored)
        result = {key: content.pk, "candidates": [candidate.summary() | {"variant": content.pk}]}
        Job.objects.filter(pk=job.pk).update(result=result, **ended)

    upload = sources.add_upload(original.kernel.project, "app", {"scale.c": SCALE}, "", curator)
    request = Request(kernels=["scale"], name="columns")
    job = sources.queue_extraction(upload, request, sources.draft_of(upload, request), curator)
    result = {"name": "columns", "url": f"/kernels/{job.project.slug}/columns/"}
    Job.objects.filter(pk=job.pk).update(result=result, **ended)


def _from_applications(project, variant, user):
    add_profile(project, NSYS.encode(), "run.csv", user)
    attach_metrics(variant, prefix_sum.METRICS.encode(), "metrics.csv", user)
    times = {"before_ms": [300, 301, 299, 300, 300], "after_ms": [200, 201, 199, 200, 200]}
    recipe = {"build": "make", "run": "./app"}
    report = ValidationReport(status="ok", message="", recipe=recipe, own_patch=True, **times)
    record_validation(variant, report, user)


def exported(project):
    export(project, file := io.BytesIO())
    return file.getvalue()


def restored(content, project=None, user=None):
    """By default by an administrator, into a project of its own. Returns it with the result."""
    project = project or Project.objects.get_or_create(slug="elsewhere", name="Elsewhere")[0]
    user = user or User.objects.get_or_create(username="root", is_superuser=True)[0]
    return project, restore(project, content, Job(created_by=user))


def members_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as zipped:
        return {name: zipped.read(name) for name in zipped.namelist()}


def tables_of(content):
    return {
        name.removesuffix(".jsonl"): [json.loads(line) for line in data.splitlines()]
        for name, data in members_of(content).items()
        if name.endswith(".jsonl")
    }


def edited(content, table, line, **changes):
    members = members_of(content)
    if table == "manifest":
        return pack(members | {MANIFEST: json.dumps(json.loads(members[MANIFEST]) | changes)})
    rows = tables_of(content)[table]
    rows[line - 1] |= changes
    return pack(members | {f"{table}.jsonl": "\n".join(map(json.dumps, rows))})
