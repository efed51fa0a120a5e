from typing import Any
from urllib.parse import urlencode

from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.urls import reverse

from kernelhub.accounts.selectors import user_of
from kernelhub.catalog.selectors import variant_to_read
from kernelhub.engine.errors import BadRequest
from kernelhub.engine.occupancy.gpus import ARCHITECTURES
from kernelhub.occupancy import charts, selectors
from kernelhub.results.sizes_text import format_sizes
from kernelhub.web.downloads import csv_download


@login_required
def occupancy_page(request: HttpRequest, variant_id: int) -> HttpResponse:
    """The variant's page fetches the panel alone, so that it never waits for the analysis."""
    user, is_panel = user_of(request), "HX-Request" in request.headers
    variant = variant_to_read(user, variant_id)
    asked = {name: request.GET.get(name, "") for name in ("device", "sizes")}
    context: dict[str, Any] = {"variant": variant, **asked}
    try:
        advice = selectors.advice_for(variant, **asked)
    except BadRequest as error:
        context["error"] = str(error)
    else:
        asked = {"device": advice.device, "sizes": format_sizes(advice.sizes)}
        csv_url = f"{reverse('occupancy-csv', args=[variant.pk])}?{urlencode(asked)}"
        context |= asked | {"advice": advice}
        context["launches"] = [
            (launch, charts.chart_of(launch, number, csv_url))
            for number, launch in enumerate(advice.launches)
        ]
    names = [gpu.name for gpu in selectors.gpus_for(variant)]
    context["devices"] = [*dict.fromkeys(filter(None, (*names, *ARCHITECTURES, asked["device"])))]
    if is_panel:
        return render(request, "occupancy/panel.html", context)
    return render(
        request, "occupancy/page.html", context, status=400 if "error" in context else 200
    )


@login_required
def download_curves(request: HttpRequest, variant_id: int) -> StreamingHttpResponse:
    user, query = user_of(request), request.GET
    variant = variant_to_read(user, variant_id)
    advice = selectors.advice_for(variant, query.get("device", ""), query.get("sizes", ""))
    rows = [
        (number, launch.kernel, advice.architecture, *row)
        for number, launch in enumerate(advice.launches, 1)
        for row in charts.rows_of(launch)
    ]
    header = ("launch", "kernel", "architecture", *charts.HEADER)
    return csv_download(f"{variant.kernel.name} occupancy.csv", header, rows)
