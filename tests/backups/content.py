"""Fills the hub that the environment names: a row in every table, and values that travel badly."""

from datetime import timedelta

from django.apps import apps
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db.models import JSONField, Value

from kernelhub.accounts.models import Project
from kernelhub.accounts.services import create_token
from kernelhub.jobs.models import Job
from kernelhub.jobs.services import create_job
from tests.hub.archives import content as archived

AWKWARD_TEXT = "a\\N\t\\.\r\n\\.\n'\" é 😀 "
ANY_VALUE = {
    "BinaryField": bytes(range(256)),
    "BooleanField": True,
    "CharField": "\\N",
    "DateField": archived.LONG_AGO.date(),
    "DateTimeField": archived.LONG_AGO,
    "FloatField": 0.1 + 0.2,
    "JSONField": {},
    "SlugField": "slug",
    "TextField": AWKWARD_TEXT,
}


def fill():
    """Prints a token of an administrator."""
    call_command("migrate", verbosity=0)
    project = archived.fill(Project.objects.get())
    Project.objects.update(name="Renamed", description=AWKWARD_TEXT)
    admin = User.objects.create_superuser("owner", password="the-old-password")
    token = create_token(admin)
    for model in apps.get_models(include_auto_created=True):
        _any_row(model)

    ended = {"kind": "import", "state": "failed", "progress": 5e-324, "message": AWKWARD_TEXT}
    project.jobs.create(result=None, **ended)
    project.jobs.create(result=Value(None, JSONField()), **ended)
    project.jobs.create(result={"z": AWKWARD_TEXT, "a": [2**63, 1e-300, None, True]}, **ended)

    original = project.kernels.get(name="prefix-sum").revision.original
    running = create_job("benchmark", original, admin)
    lapsed = running.created_at - timedelta(minutes=5)
    Job.objects.filter(pk=running.pk).update(state="running", attempt=1, heartbeat_at=lapsed)
    project.jobs.create(pk=2**33, **ended).delete()
    print(token)


def _any_row(model):
    """So that a model added later has a row without anyone's writing one."""
    if row := model._base_manager.order_by("pk").first():
        return row
    values = {
        field.name: _any_row(field.related_model)
        if field.is_relation
        else ANY_VALUE.get(field.get_internal_type(), 1)
        for field in model._meta.concrete_fields
        if field is not model._meta.auto_field and not field.choices
    }
    choices = {f.name: f.choices[0][0] for f in model._meta.concrete_fields if f.choices}
    return model._base_manager.bulk_create([model(**values, **choices)])[0]
