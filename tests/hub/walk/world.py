"""A private project with something of every kind, and the people who try to reach it."""

import copy
import re
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import connection, transaction
from django.test import Client
from django.utils import timezone

from kernelhub.accounts import invitations
from kernelhub.accounts.models import Project
from kernelhub.catalog.services import add_variant, store_mep
from kernelhub.engine.mep.folder import load_mep
from kernelhub.history.models import Regression
from kernelhub.imports.services import queue_import
from kernelhub.jobs.models import Job, Worker
from kernelhub.jobs.services import create_job
from kernelhub.notes.services import add_note
from kernelhub.paths import EXAMPLES
from kernelhub.results.models import Device, Series
from tests.hub.archives.content import fill, members_of
from tests.hub.history import SLOW, STEADY, add_days
from tests.hub.people import Person
from tests.hub.records import measured, online_worker
from tests.hub.sweeping import cancelled_sweep
from tests.patch.applications import RUNNING_SUM
from tests.patterns.tries import kernel
from tests.support import prefix_sum
from tests.support.meps import make_variant

ROLES = ["viewer", "contributor", "curator"]
SLUG, HIDDEN_DEVICE = "vault", "Zebra Accelerator"
CSV = b"kernel,device,tile,time_ms\nzebra,Zebra Accelerator,1,2.5\n"
_WRITE = re.compile(r'(?:INSERT (?:OR \w+ )?INTO|UPDATE|DELETE FROM) "?(\w+)')
_VARYING = re.compile(r'name="csrfmiddlewaretoken" value="\w+"|<time .*?</time>|"written_at.*')


@dataclass
class Reply:
    status: int
    text: str
    location: str
    written: set[str]  # the tables

    @property
    def asks_to_sign_in(self):
        return self.location.startswith("/accounts/login/")


@contextmanager
def undone():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def send(client, method, address, **body):
    """Whatever it changes, in the database or in the client's cookies, is undone."""
    written, cookies = set(), copy.deepcopy(client.cookies)

    def watch(execute, sql, *arguments):
        if (match := _WRITE.match(sql)) and 'SET "last_used_at"' not in sql:
            written.add(match[1])
        return execute(sql, *arguments)

    client.raise_request_exception = False
    with undone(), connection.execute_wrapper(watch):
        response = getattr(client, method.lower())(address, **body)
        content = response.getvalue()
    client.cookies = cookies
    if content.startswith(b"PK"):
        content = b"\n".join(members_of(content).values())
    text = _VARYING.sub("", content.decode(errors="replace"))
    return Reply(response.status_code, text, response.get("Location", ""), written)


class Nobody:
    def __init__(self):
        self.browser = self.client = Client()


def outsider():
    """They curate a project of their own, with a kernel of the same name."""
    Project.objects.update(access="viewer")
    own = Project.objects.create(slug="own", name="Own")
    measured(kernel(own, "prefix-sum", prefix_sum.ORIGINAL), 1.0)
    online_worker("lasting")
    Worker.objects.update(seen_at=timezone.now() + timedelta(days=1))
    return Person("outsider", own, "curator")


class World:
    """`subjects` holds values for addresses, by the word that comes before each."""

    def __init__(self, smoother):
        project = self.project = fill(Project.objects.create(slug=SLUG, name="Zebra Works"))
        author = User.objects.get(username="first-curator")
        self.people = {role: Person(role, project, role) for role in ROLES[:2]}
        self.people["curator"] = Person(author.username)
        self.empty = Project.objects.create(slug="empty", name="Zebra Annex")
        for role, person in self.people.items():
            self.empty.memberships.create(user=person.user, role=role)

        note = project.kernels.get(name="prefix-sum").notes.get()
        fast, imported = note.variant, project.kernels.get(name="imported-kernel").variants.get()
        add_note(author, imported.kernel, imported, "Zebra stripes.")
        add_days(imported, STEADY + SLOW, device=HIDDEN_DEVICE)
        slower = imported.series.get(ranking__device__name=HIDDEN_DEVICE)
        failed, done = (queue_import(project, "zebra.csv", CSV, {}, author) for _ in range(2))
        Job.objects.filter(pk=failed.pk).update(state="failed")
        Job.objects.filter(pk=done.pk).update(state="succeeded", result=_IMPORTED)
        series, optimisation = Series.objects.get(variant=fast), project.jobs.get(kind="optimize")
        secret = invitations.invite(author, project, "viewer", "Zebra's friend")
        usual = {
            "projects": SLUG,
            "kernels": "prefix-sum",
            "variants": fast.pk,
            "compiled": "sm_80",
            "rankings": series.ranking_id,
            "series": series.pk,
            "regressions": Regression.objects.get(measurement__series=slower).pk,
            "schedules": fast.kernel.schedules.get().pk,
            "jobs": optimisation.pk,
            "candidates": optimisation.candidates.get().name,
            "imports": done.pk,
            "patterns": project.patterns.filter(merged_into=None).first().pk,
            "profiles": project.profiles.get().pk,
            "metrics": fast.metrics.get().pk,
            "extract": (upload := project.uploads.get().pk),
            "sources": upload,
            "notes": note.pk,
            "members": "first-viewer",
            "invitations": project.invitations.get().pk,
            "secret": secret,
            "tokens": author.tokens.get().pk,
        }
        extracted = store_mep(project, smoother.mep, author)[0].original
        gemm = store_mep(project, load_mep(EXAMPLES / "gemm"), author)[0]
        cuda = make_variant(gemm.mep, {"v.cu": (EXAMPLES / "gemm/variants/cuda.cu").read_text()})
        others = {
            "imported": _of(imported) | {"series": slower.pk, "rankings": slower.ranking_id},
            "extracted": _of(_added(extracted, smoother.variant(RUNNING_SUM))),
            "cuda": _of(_added(gemm.original, cuda)),
            "queued job": {"jobs": create_job("benchmark", fast, author).pk},
            "sweep": {"jobs": cancelled_sweep(project, author).pk},
            "failed import": {"imports": failed.pk},
            "empty project": {"projects": "empty"},
        }
        Worker.objects.exclude(name="lasting").delete()  # The sweep's, which anyone may see.
        self.subjects = {"usual": usual} | {name: usual | own for name, own in others.items()}
        assert not Device.objects.get(name=HIDDEN_DEVICE).registered


_IMPORTED = {"added": 0, "duplicates": 1, "skipped": 0}


def _added(parent, content):
    return add_variant(parent, content, "zebra", "submitted", None)[0]


def _of(variant):
    return {"kernels": variant.kernel.name, "variants": variant.pk}
