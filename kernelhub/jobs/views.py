from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.functional import SimpleLazyObject
from django.views.decorators.http import require_POST

from kernelhub.accounts.models import Role
from kernelhub.accounts.selectors import require, user_of
from kernelhub.catalog.selectors import variant_to_change, worth_benchmarking
from kernelhub.jobs import selectors, services
from kernelhub.jobs.forms import OptimizeForm, PortForm, RewriteForm
from kernelhub.jobs.models import Job
from kernelhub.jobs.progress import progress_of
from kernelhub.results.models import Measurement
from kernelhub.results.selectors import measurements
from kernelhub.web.forms import submitted
from kernelhub.web.paging import page_of


@login_required
def job_list(request: HttpRequest) -> HttpResponse:
    jobs, state = selectors.jobs_for(user_of(request)), request.GET.get("state", "")
    page = page_of(request, jobs.filter(state=state) if state else jobs)
    context = {
        "page": page,
        "jobs": selectors.explained(page),
        "state": state,
        "states": Job.State.values,
        "is_live": jobs.active().exists(),
    }
    return render(request, "jobs/jobs.html", context)


@login_required
def job_page(request: HttpRequest, job_id: int) -> HttpResponse:
    job = selectors.explained([_job(request, job_id)])[0]
    context = {
        "job": job,
        "is_live": job.is_active,
        "rejected": job.measurements.filter(review=Measurement.Review.REJECTED).count(),
        # Each kind's page uses only one of these.
        "progress": SimpleLazyObject(lambda: progress_of(job)),
        "measurements": measurements().filter(job=job).order_by("id"),
    }
    return render(request, f"jobs/{job.kind}.html", context)


@login_required
def candidate_page(request: HttpRequest, job_id: int, name: str) -> HttpResponse:
    job = _job(request, job_id)
    candidate = get_object_or_404(job.candidates, name=name)
    return render(request, "jobs/candidate.html", {"job": job, "candidate": candidate})


@login_required
@require_POST
def cancel_job(request: HttpRequest, job_id: int) -> HttpResponse:
    user, job = user_of(request), _job(request, job_id)
    require(user, job.project, Role.CONTRIBUTOR)
    services.cancel_job(job, user)
    return redirect(job)


@login_required
@require_POST
def start_benchmark(request: HttpRequest, variant_id: int) -> HttpResponse:
    user = user_of(request)
    variant = variant_to_change(user, variant_id)
    others = worth_benchmarking(variant.revision) if "all" in request.POST else []
    options = {"also": [other.pk for other in others if other != variant]}
    return redirect(services.create_job(Job.Kind.BENCHMARK, variant, user, options=options))


@login_required
def start_optimization(request: HttpRequest, variant_id: int) -> HttpResponse:
    return _start_rewrite(request, variant_id, Job.Kind.OPTIMIZE, OptimizeForm)


@login_required
def start_port(request: HttpRequest, variant_id: int) -> HttpResponse:
    return _start_rewrite(request, variant_id, Job.Kind.PORT, PortForm)


def _start_rewrite(
    request: HttpRequest, variant_id: int, kind: Job.Kind, form_class: type[RewriteForm]
) -> HttpResponse:
    user = user_of(request)
    variant = variant_to_change(user, variant_id)
    form = form_class(variant, *submitted(request))
    if form.is_valid():
        device = form.cleaned_data["device"]
        return redirect(
            services.create_job(kind, variant, user, device=device, options=form.options)
        )
    context = {"form": form, "variant": variant, "models": selectors.models_online()}
    return render(request, "jobs/rewrite_form.html", context | {"kind": kind})


def _job(request: HttpRequest, job_id: int) -> Job:
    return get_object_or_404(selectors.jobs_for(user_of(request)), pk=job_id)
