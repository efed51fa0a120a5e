"""A project's limits on queued jobs and on a model's tokens."""

from datetime import date

from django.db.models import F
from django.utils import timezone

from kernelhub.accounts.models import Project
from kernelhub.engine.errors import BadRequest
from kernelhub.jobs.models import Job, ModelUse

_ADVICE = "An administrator can raise it."


def this_month() -> date:
    return timezone.now().date().replace(day=1)


def has_room_for_a_job(project: Project) -> bool:
    """The hub's own jobs do not count: they give way to all others."""
    return project.jobs.filter(state=Job.State.QUEUED, background=False).count() < project.job_limit


def check_room_for_a_job(project: Project) -> None:
    if not has_room_for_a_job(project):
        raise BadRequest(
            f"{project} has reached its limit of {project.job_limit:,} queued jobs. "
            f"Wait for some to start, or cancel some. {_ADVICE}"
        )


def check_tokens_left(project_id: int) -> None:
    """Reads the limit afresh, so that a change reaches a running job."""
    project = Project.objects.get(pk=project_id)
    use = project.model_use.filter(month=this_month()).first()
    if project.token_limit is not None and (use.tokens if use else 0) >= project.token_limit:
        raise BadRequest(
            f"{project} has reached its limit of {project.token_limit:,} model tokens "
            f"for this month. {_ADVICE}"
        )


def charge_tokens(project_id: int, month: date, tokens: int) -> None:
    use, _ = ModelUse.objects.get_or_create(project_id=project_id, month=month)
    ModelUse.objects.filter(pk=use.pk).update(tokens=F("tokens") + tokens)
