from django.contrib import admin
from django.contrib.auth import views as auth
from django.urls import include, path

from kernelhub.catalog import standalone_views, submit_views
from kernelhub.catalog import views as catalog
from kernelhub.jobs import views as jobs
from kernelhub.web import views as web
from kernelhub.web.api import api

kernel_patterns = [
    path("", catalog.kernel_page, name="kernel"),
    path("download/", catalog.download_kernel, name="download-kernel"),
    path("edit/", submit_views.edit_kernel, name="edit-kernel"),
]
variant_patterns = [
    path("", catalog.variant_page, name="variant"),
    path("download/", catalog.download_variant, name="download-variant"),
    path("standalone/", standalone_views.download_standalone, name="download-standalone"),
    path("edit/", submit_views.submit_variant, name="submit-variant"),
    path("compiled/<slug:architecture>/", catalog.assembly_page, name="assembly"),
    path("benchmark/", jobs.start_benchmark, name="benchmark"),
    path("optimize/", jobs.start_optimization, name="optimize"),
    path("port/", jobs.start_port, name="port"),
]
job_patterns = [
    path("", jobs.job_page, name="job"),
    path("cancel/", jobs.cancel_job, name="cancel-job"),
    path("candidates/<str:name>/", jobs.candidate_page, name="candidate"),
]
urlpatterns = [
    path("", web.overview, name="overview"),
    path("kernels/", catalog.kernel_list, name="kernels"),
    path("kernels/<slug:project>/<str:name>/", include(kernel_patterns)),
    path("submit/", submit_views.submit_kernel, name="submit"),
    path("variants/<int:variant_id>/", include(variant_patterns)),
    path("jobs/", jobs.job_list, name="jobs"),
    path("jobs/<int:job_id>/", include(job_patterns)),
    path("", include("kernelhub.fleet.urls")),
    path("", include("kernelhub.results.urls")),
    path("", include("kernelhub.imports.urls")),
    path("", include("kernelhub.shipping.urls")),
    path("", include("kernelhub.occupancy.urls")),
    path("", include("kernelhub.tuning.urls")),
    path("", include("kernelhub.predictions.urls")),
    path("", include("kernelhub.streamk.urls")),
    path("", include("kernelhub.sieves.urls")),
    path("", include("kernelhub.synthesis.urls")),
    path("", include("kernelhub.history.urls")),
    path("", include("kernelhub.compare.urls")),
    path("", include("kernelhub.patterns.urls")),
    path("", include("kernelhub.profiles.urls")),
    path("", include("kernelhub.sources.urls")),
    path("", include("kernelhub.applications.urls")),
    path("", include("kernelhub.archives.urls")),
    path("", include("kernelhub.notes.urls")),
    path("", include("kernelhub.search.urls")),
    path("", include("kernelhub.accounts.urls")),
    path("accounts/login/", auth.LoginView.as_view(), name="login"),
    path("accounts/logout/", auth.LogoutView.as_view(), name="logout"),
    path("accounts/password/", web.ChangePassword.as_view(), name="password"),
    path("admin/", admin.site.urls),
    path("api/v1/", api.urls),
    path("healthz", web.health, name="health"),
]
