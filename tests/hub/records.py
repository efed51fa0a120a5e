"""Made-up rows for tests of what the hub does with results, whatever they are."""

import uuid

from kernelhub.catalog.services import add_variant, kernel_for_results, variant_for_results
from kernelhub.engine.judge.verdict import Verdict
from kernelhub.jobs.lifecycle import claim_next, send_heartbeat
from kernelhub.jobs.models import Card, Job, Worker
from kernelhub.results import leaders
from kernelhub.results.models import Device
from kernelhub.results.naming import device_called
from kernelhub.results.recording import Entry
from kernelhub.results.services import record_verdict
from tests.support import prefix_sum
from tests.support.meps import make_variant

CPU, GPU = "Made-up CPU", "Made-up GPU"


def variant_of(parent, name, source=None, origin="submitted"):
    content = make_variant(parent.revision.mep, {"v.c": source or f"// {name}\n{prefix_sum.FAST}"})
    return add_variant(parent, content, name, origin, None)[0]


def _register(device):
    if_new = {"kind": "gpu" if device == GPU else "cpu", "registered": True}
    return Device.objects.get_or_create(name=device, defaults=if_new)[0]


def measured(variant, time_ms, device=CPU, **verdict):
    _register(device)
    defaults = {
        "status": "ok" if time_ms else "wrong_result",
        "message": "",
        "sizes": variant.revision.spec.timed_sizes,
        "cache_mode": "warm",
        "tolerance_used": 0,
    }
    result = Verdict(time_ms=time_ms, device=device, **defaults | verdict)
    return record_verdict(variant, result, str(uuid.uuid4()))


def imported_variant(project, kernel="imported-kernel", name="imported"):
    return variant_for_results(kernel_for_results(project, kernel, None).revision, name, None)


def devices_for(variant, names):
    """By name. Many entries are made far sooner from these than from their names."""
    return {name: device_called(name, variant.kernel.project_id) for name in names}


def imported(variant, time_ms, device=GPU, **fields):
    """An entry for `record`. With no time, it failed."""
    defaults = {
        "sizes": {},
        "params": {},
        "cache_mode": "unstated",
        "key": str(uuid.uuid4()),
        "provenance": "imported",
        "status": "ok" if time_ms else "failed",
    }
    device = device_called(device, variant.kernel.project_id) if isinstance(device, str) else device
    return Entry(variant=variant, device=device, time_ms=time_ms, **defaults | fields)


def boards_of(variant):
    return leaders.boards(list(leaders.rankings_in_order(variant.revision)))


def online_worker(name="one", languages=None, **details):
    cards = [
        Card(id=kind, device=device, kind=kind, languages=names, emulated=[], faults={})
        for device, names in (languages or {CPU: ["openmp"]}).items()
        for kind in [_register(device).kind]
    ]
    cards[-1]["emulated"] = details.pop("emulated", [])
    send_heartbeat(worker := Worker.having(cards, name=name, **details), [])
    return worker


def claim_only(kind, worker):
    """Whatever else is queued before it."""
    others = Job.objects.filter(state="queued").exclude(kind=kind)
    ahead = Job.objects.filter(pk__in=[*others.values_list("pk", flat=True)])
    ahead.update(state="cancelled")
    job = claim_next(worker)
    ahead.update(state="queued")
    return job
