from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from kernelhub.accounts.selectors import projects_for, user_of
from kernelhub.catalog.selectors import variant_to_change
from kernelhub.engine.errors import BadRequest
from kernelhub.fleet import selectors, services

_PROJECTS_SHOWN = 20


@login_required
def devices_page(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    workers = selectors.worker_states(user)
    stuck, stuck_count = selectors.stuck_jobs(user)
    projects = selectors.with_usage(projects_for(user))
    context = {
        "workers": workers,
        "devices": selectors.device_states(workers),
        "queued_for_any": selectors.queued_for_any_device(),
        "stuck": stuck,
        "stuck_count": stuck_count,
        "projects": projects[:_PROJECTS_SHOWN],
        "is_live": True,
    }
    return render(request, "fleet/devices.html", context)


@login_required
@require_POST
def benchmark_everywhere(request: HttpRequest, variant_id: int) -> HttpResponse:
    user, is_all = user_of(request), "all" in request.POST
    variant = variant_to_change(user, variant_id)
    try:
        done = services.benchmark_everywhere(variant.revision, None if is_all else variant, user)
    except BadRequest as refusal:
        messages.error(request, f"Nothing was queued: {refusal}")
    else:
        devices = "; ".join(str(job.device) for job in done.jobs)
        skipped = "".join(" Not on {device}: {reason}.".format(**each) for each in done.skipped)
        messages.success(request, f"Queued on {devices}.{skipped}")
    return redirect(variant.revision if is_all else variant)
