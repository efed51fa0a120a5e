"""A new model, field or kind of job must go into archives, or be left out here with a reason."""

import re
from pathlib import Path

from django.apps import apps

from kernelhub.archives.job_ids import IDS
from kernelhub.archives.tables import TABLES
from kernelhub.jobs.models import Job

ANEW = "the restoring hub sets it"
PARSED = "the parser gives it"
FOLLOWS = "it follows from the measurements"

# A whole model, or one field of it.
LEFT_OUT = {
    "accounts.Project": "the manifest describes it; its name and access are the other hub's",
    "accounts.Token": "a secret",
    "accounts.Invitation": "a secret, which lets someone into this hub",
    "accounts.Action.restored_at": ANEW,
    "catalog.Revision.digest": PARSED,
    "catalog.Variant.digest": PARSED,
    "catalog.Variant.language": PARSED,
    "catalog.Variant.kernel": "its revision's",
    "results.Device.registered": "it tells of this hub's workers",
    "results.Ranking.revision": FOLLOWS,
    "results.Ranking.sizes_key": FOLLOWS,
    "results.Ranking.volume": FOLLOWS,
    **{f"results.Series.{name}": FOLLOWS for name in ("ranking", "variant", "configuration")},
    **{f"results.Series.{name}": FOLLOWS for name in ("latest", "status", "time_ms", "points")},
    "results.Series.provenance": FOLLOWS,
    "results.Measurement.series": FOLLOWS,
    "results.Measurement.kernel": "its variant's",
    "results.Measurement.restored_at": ANEW,
    "jobs.Worker": "it is the hub's",
    "jobs.ModelUse": "it counts what this hub paid for",
    "jobs.Job.lead_language": "no restored job runs",
    "jobs.Job.card": "no restored job runs",
    "jobs.Job.heartbeat_at": "no restored job runs",
    "jobs.Job.restored_at": ANEW,
    "jobs.Candidate.name": "its record gives it",
    "jobs.Candidate.summary": "its record gives it",
    "imports.ImportFile": "kept only for another try; what was read from it is archived",
    "predictions.Basis": "it counts this hub's ids; a restored prediction says that it has none",
    "patterns.Pattern.starter": "starters are the hub's",
    "patterns.Evidence.series": "its measurement's",
    "applications.Validation.status": "its record gives it",
    "applications.Validation.speedup": "its record gives it",
    "notes.Note.restored_at": ANEW,
}

# Those that a table holds under another name.
RENAMED = {
    "catalog.Kernel.revision": "revisions.current",
    "catalog.Revision.keys": "revisions.mep",
    "catalog.Variant.keys": "variants.variant",
    "results.Ranking.sizes_json": "measurements.sizes",
    "results.Ranking.pinned": "pins.params",
    "results.Series.params_json": "measurements.params",
    **{f"catalog.DataFile.{n}": "revisions.data_files" for n in ("revision", "name", "content")},
    **{f"results.DeviceAlias.{name}": "devices.aliases" for name in ("name", "device")},
    **{f"accounts.Touched.{name}": "log.touched" for name in ("action", "model", "row_id")},
}


def fields_of_the_hub():
    return {
        f"{model._meta.label}.{field.name}"
        for model in apps.get_models()
        if model.__module__.startswith("kernelhub.") and not model._meta.proxy
        for field in (*model._meta.concrete_fields, *model._meta.many_to_many)
        if field.name not in ("id", "project")
    }


def test_every_field_is_archived_or_left_out_for_a_reason():
    archived = {f"{t.MODEL._meta.label}.{name}" for t in TABLES for name in t.model_fields}
    forgotten = fields_of_the_hub() - archived - LEFT_OUT.keys() - RENAMED.keys()
    forgotten = sorted(name for name in forgotten if name.rpartition(".")[0] not in LEFT_OUT)
    assert not forgotten, "add each to its Row in kernelhub/archives/tables, or to LEFT_OUT"


def test_the_lists_here_name_only_what_exists():
    fields = fields_of_the_hub()
    assert {*LEFT_OUT, *RENAMED} <= fields | {name.rpartition(".")[0] for name in fields}
    assert set(RENAMED.values()) <= {f"{t.TABLE}.{name}" for t in TABLES for name in t.model_fields}


def test_every_kind_of_job_says_where_it_keeps_ids():
    assert set(IDS) == set(Job.Kind.values)


def test_the_manual_lists_every_field():
    lines = (Path(__file__).parents[3] / "docs" / "archives.md").read_text().splitlines()
    for table in TABLES:
        (line,) = (line for line in lines if line.startswith(f"| `{table.TABLE}`"))
        words = {"id", *re.findall(r"\w+", line.replace("†", "created_by created_at"))}
        assert set(table.model_fields) <= words, table.TABLE
