"""Which workers can run which jobs."""

from django.db.models import Exists, OuterRef, Q

from kernelhub.catalog.models import Variant
from kernelhub.engine.mep.languages import GPU_LANGUAGES, LANGUAGES
from kernelhub.jobs.kinds import KINDS, Needs
from kernelhub.jobs.models import Job, JobQuerySet, Worker


def runnable_by(worker: Worker) -> JobQuerySet:
    """A job that names no device is left to a GPU, while one that can time it is online."""
    online = distinct_workers()
    any_has_model = any(other.model for other in online)
    jobs = Job.objects.filter(_able(worker, any_has_model))
    for other in online:
        if better := other.gpu_languages - worker.gpu_languages:
            anywhere = Q(device=None, lead_language__in=better)
            theirs = Job.objects.filter(_able(other, any_has_model), anywhere)
            jobs = jobs.filter(~Exists(theirs.filter(pk=OuterRef("pk"))))
    return jobs


def distinct_workers() -> list[Worker]:
    """One online worker of each sort, so that queries do not grow with the fleet."""
    online = Worker.objects.online()
    return list({repr((w.languages, w.emulated, bool(w.model))): w for w in online}.values())


def _able(worker: Worker, any_has_model: bool) -> Q:
    """It must run the job's language on the job's device, and the MEP's own variants on any."""
    able = Q(pk__in=[])
    for kind, needs in KINDS.items():
        if not worker.model and (needs.model == "required" or (needs.model and any_has_model)):
            continue
        languages = worker.timed_languages | set(() if needs.times else worker.emulated)
        runs = (_runs(worker, needs), _mep_runs_in(languages)) if needs.language else ()
        able |= Q(*runs, kind=kind)
    return able


def _runs(worker: Worker, needs: Needs) -> Q:
    """Jobs whose language the worker runs on their device."""
    among = f"{needs.language}__in"
    able = Q(device=None, **{among: list(worker.timed_languages)})
    for device, languages in worker.languages.items():
        able |= Q(device__name=device, **{among: languages})
    if needs.times:
        return able
    on_its_cpu = Q(device=None) | Q(device__kind="cpu", device__name__in=worker.languages)
    return able | Q(on_its_cpu, **{among: worker.emulated})


def _mep_runs_in(languages: set[str]) -> Q:
    origins = (Variant.Origin.ORIGINAL, Variant.Origin.REFERENCE)
    in_mep = Variant.objects.filter(revision=OuterRef("variant__revision"), origin__in=origins)
    return ~Q(Exists(in_mep.exclude(language__in=languages)))


def runnable_by_any(workers: list[Worker]) -> JobQuerySet:
    any_has_model = any(worker.model for worker in workers)
    able = Q(pk__in=[])
    for worker in workers:
        able |= _able(worker, any_has_model)
    return Job.objects.filter(able)


def lacking(job: Job, workers: list[Worker]) -> str:
    """What none of the workers does, in words."""
    needs, itself, language = KINDS[job.kind], Job.objects.filter(pk=job.pk), job.language
    title = LANGUAGES[language].title if language else "kernels"
    if not any(itself.filter(_runs(worker, needs)).exists() for worker in workers):
        if job.device:
            return f"runs {title} on {job.device.name}"
        if language in GPU_LANGUAGES:
            return f"runs {title} on a GPU" + ("" if needs.times else ", or emulates it")
        return f"runs {title}"
    if needs.model == "required" and not any(worker.model for worker in workers):
        return "has a model"
    model = ", and has a model" if needs.model else ""
    if not job.variant:
        return f"runs {title}{model}"
    what = "this variant" if language == job.variant.language else title
    original = job.variant.revision.original.get_language_display()
    return f"runs both {what} and the {original} original{model}"
