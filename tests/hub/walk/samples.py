"""What to send to a route, and who may. A GET that any viewer may make as it is needs no row.

P is /api/v1/projects/{project}, API is /api/v1, and * is a parameter.
"""

from dataclasses import dataclass

from django.core.files.uploadedfile import SimpleUploadedFile

from tests.formats.samples import NSYS
from tests.hub.archives.content import SCALE
from tests.hub.test_applications import REPORT
from tests.hub.walk.world import CSV
from tests.support import prefix_sum


@dataclass(frozen=True)
class Sample:
    # A role; or "user" for anyone signed in, "owner" for the curator alone, or "anyone".
    takes: str = "viewer"
    body: object = None
    query: str = ""
    on: str = "usual"  # one of the world's subjects
    chooses_project: bool = False  # in a field of its form
    writes: bool = True  # unless it is a GET

    def arguments(self, route, project):
        if route.method == "GET":
            return {}
        if isinstance(self.body, dict) and any(isinstance(v, bytes) for v in self.body.values()):
            data = {key: _field(value) for key, value in self.body.items()}
        elif route.is_api:
            return {"data": self.body or {}, "content_type": "application/json"}
        else:
            data = self.body or {}
        return {"data": data | ({"project": project.pk} if self.chooses_project else {})}


def _field(value):
    name = "scale.c" if value == SCALE else "run.csv"
    return SimpleUploadedFile(name, value) if isinstance(value, bytes) else value


def contributor(body=None, **details):
    return Sample("contributor", body, **details)


def curator(body=None, **details):
    return Sample("curator", body, **details)


_NEW_SOURCE = f"// new\n{prefix_sum.FAST}"
_MEP = {"mep": prefix_sum.TOML, "source": _NEW_SOURCE, "revise": "on"}
_PROFILE, _METRICS = {"file": NSYS.encode()}, {"file": prefix_sum.METRICS.encode()}
_NOTE, _EXTRACTION = {"text": "A note"}, {"kernels": ["scale"]}
_SYNTHESIS = {"spectrum": "sum", "language": "openmp"}
_SWEEP = {"shapes": "64x64x64", "language": "openmp"}
_SIGN_UP = {"username": "new", "password1": "a long odd phrase", "password2": "a long odd phrase"}

SAMPLES = {
    # Accounts
    "GET /healthz": Sample("anyone"),
    "POST /healthz": Sample("anyone", writes=False),
    "GET /accounts/login/": Sample("anyone"),
    "POST /accounts/login/": Sample("anyone", writes=False),
    "POST /accounts/logout/": Sample("anyone", writes=False),
    "POST /accounts/password/": Sample("user", writes=False),
    "POST /accounts/tokens/": Sample("user", {"name": "CI"}),
    "POST /accounts/tokens/*/revoke/": Sample("owner"),
    "GET /invitations/*/": Sample("anyone"),
    "POST /invitations/*/": Sample("anyone", _SIGN_UP, writes=False),
    "POST /projects/": Sample("user", {"name": "New", "access": "private"}),
    "POST API/projects/": Sample("user", {"name": "New"}),
    "GET /projects/*/settings/": curator(),
    "POST /projects/*/settings/": curator({"name": "Open", "access": "viewer"}),
    "PATCH P/": curator({"access": "viewer"}),
    "POST /projects/*/delete/": curator(on="empty project"),
    "DELETE P/": curator(on="empty project"),
    "POST /projects/*/members/": curator({"username": "outsider", "role": "curator"}),
    "PUT P/members/*/": curator({"role": "curator"}),
    "POST /projects/*/members/*/remove/": curator(),
    "DELETE P/members/*/": curator(),
    "POST /projects/*/invitations/": curator({"name": "Someone", "role": "viewer"}),
    "POST /projects/*/invitations/*/withdraw/": curator(),
    # Kernels and variants
    "POST /submit/": contributor(_MEP, chooses_project=True),
    "GET /kernels/*/*/edit/": contributor(),
    "POST /kernels/*/*/edit/": contributor(_MEP),
    "POST P/kernels/": contributor(prefix_sum.as_json()),
    "GET /variants/*/edit/": contributor(),
    "POST /variants/*/edit/": contributor({"name": "new", "source": _NEW_SOURCE}),
    "POST P/kernels/*/variants/": contributor({"variant": {}, "files": {"new.c": _NEW_SOURCE}}),
    "GET /variants/*/occupancy/": Sample(query="device=sm_80", on="cuda"),
    "GET /variants/*/occupancy.csv": Sample(query="device=sm_80", on="cuda"),
    "GET P/kernels/*/occupancy/": Sample(query="device=sm_80&variant=zebra", on="cuda"),
    # Jobs
    "POST /variants/*/benchmark/": contributor(),
    "POST /variants/*/benchmark-everywhere/": contributor(),
    "POST P/kernels/*/benchmarks/": contributor(),
    "GET /variants/*/optimize/": contributor(),
    "POST /variants/*/optimize/": contributor(),
    "GET /variants/*/tune/": contributor(),
    "POST /variants/*/tune/": contributor({"budget": 5}),
    "POST P/kernels/*/suggestions/": Sample(body={"device": "Another"}, writes=False),
    "GET /variants/*/port/": contributor(),
    "POST /variants/*/port/": contributor({"language": "cuda"}),
    "POST P/jobs/": contributor({"kind": "benchmark", "kernel": "prefix-sum"}),
    "POST /kernels/*/*/predict/": contributor({"device": "Any GPU"}),
    "POST /jobs/*/cancel/": contributor(on="queued job"),
    "POST P/jobs/*/cancel/": contributor(on="queued job"),
    "POST /synthesize/": contributor(_SYNTHESIS, chooses_project=True),
    "POST P/synthesize/": contributor(_SYNTHESIS),
    "POST /streamk/": contributor(_SWEEP, chooses_project=True),
    "POST P/streamk/": contributor(_SWEEP),
    "POST /jobs/*/resume/": contributor(on="sweep"),
    "POST P/jobs/*/resume/": contributor(on="sweep"),
    "GET /jobs/*/winners.csv": Sample(on="sweep"),
    "GET /jobs/*/partition.csv": Sample(on="sweep"),
    "GET /jobs/*/dispatcher.zip": Sample(on="sweep"),
    "GET P/jobs/*/dispatcher/": Sample(on="sweep"),
    # Results and their history
    "POST P/kernels/*/measurements/": contributor(
        [{"device": "Another", "params": {}, "time_ms": 1}], query="variant=original"
    ),
    "GET P/kernels/*/best/": Sample(query="device=cpu"),
    "GET P/kernels/*/choices/": Sample(query="device=cpu"),
    "GET P/kernels/*/choices/header/": Sample(query="device=cpu"),
    "GET /kernels/*/*/sieve/header/": Sample(query="device=cpu"),
    "POST /regressions/*/accept/": contributor(),
    "POST P/regressions/*/accept/": contributor(),
    "POST /kernels/*/*/schedules/": contributor({"every": 1, "unit": 24}),
    "POST P/kernels/*/schedules/": contributor({"every_hours": 1}),
    "POST /kernels/*/*/schedules/*/remove/": contributor(),
    "DELETE P/kernels/*/schedules/*/": contributor(),
    # Imports. What the curator added, only a curator removes.
    "POST /imports/new/": contributor({"files": CSV}, chooses_project=True),
    "POST P/imports/": contributor({"file": CSV}),
    "POST /imports/*/again/": contributor(on="failed import"),
    "POST /imports/*/undo/": curator(),
    "POST P/imports/*/undo/": curator(),
    # Profiles, sources and applications
    "POST /profiles/": contributor(_PROFILE, chooses_project=True),
    "POST P/profiles/": contributor(_PROFILE),
    "POST /profiles/*/remove/": curator(),
    "DELETE P/profiles/*/": curator(),
    "GET /variants/*/metrics/": contributor(),
    "POST /variants/*/metrics/": contributor(_METRICS),
    "POST P/kernels/*/variants/*/metrics/": contributor(_METRICS),
    "POST /metrics/*/remove/": curator(),
    "DELETE P/kernels/*/variants/*/metrics/*/": curator(),
    "POST /extract/": contributor({"uploads": SCALE}, chooses_project=True),
    "POST P/sources/": contributor({"file": SCALE}),
    "POST /extract/*/": contributor(_EXTRACTION),
    "POST P/sources/*/extract/": contributor(_EXTRACTION),
    "POST /extract/*/remove/": curator(),
    "DELETE P/sources/*/": curator(),
    "GET /variants/*/patch/": Sample(on="extracted"),
    "GET /variants/*/patch/download/": Sample(on="extracted"),
    "GET P/kernels/*/variants/*/patch/": Sample(on="extracted"),
    "GET P/kernels/*/variants/*/patch/download/": Sample(on="extracted"),
    "POST P/kernels/*/validations/": contributor(
        {"variant": "zebra", "report": REPORT}, on="extracted"
    ),
    # Notes and search
    "POST /kernels/*/*/notes/": contributor(_NOTE),
    "POST /variants/*/notes/": contributor(_NOTE),
    "POST P/kernels/*/notes/": contributor(_NOTE),
    "GET /notes/*/edit/": curator(),
    "POST /notes/*/edit/": curator(_NOTE),
    "PATCH P/kernels/*/notes/*/": curator(_NOTE),
    "POST /notes/*/delete/": curator(),
    "DELETE P/kernels/*/notes/*/": curator(),
    "GET /search/": Sample(query="q=e"),
    "GET API/search/": Sample(query="q=e"),
}
