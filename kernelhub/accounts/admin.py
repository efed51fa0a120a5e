from typing import Any

from django.apps import apps
from django.contrib import admin
from django.contrib.auth import admin as auth
from django.contrib.auth.models import Group, User
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest
from django.utils.html import format_html

from kernelhub.accounts.log import log_rows, touching
from kernelhub.accounts.models import Action, Project, Token, Touched
from kernelhub.accounts.selectors import user_of
from kernelhub.catalog.models import Kernel
from kernelhub.results.models import Measurement
from kernelhub.web.admin import PartAdmin, RecordAdmin, ScopedAdmin, list_url
from kernelhub.web.admin_lists import as_id

# Roles decide everything, so Django's groups, permissions and staff status would only mislead.
admin.site.unregister([Group, User])


@admin.register(User)
class UserAdmin(auth.UserAdmin):
    fieldsets = [
        (None, {"fields": ["username", "password", "first_name", "last_name", "email"]}),
        ("Standing", {"fields": ["is_active", "is_superuser", "last_login", "date_joined"]}),
    ]
    readonly_fields = ["last_login", "date_joined"]
    list_display = ["username", "email", "is_active", "is_superuser", "last_login"]
    list_filter = ["is_active", "is_superuser"]


@admin.register(Project)
class ProjectAdmin(ScopedAdmin):
    project_path = "pk"
    list_display = ["slug", "name", "access", "job_limit", "token_limit", "created_at"]
    search_fields = ["slug", "name"]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return [] if user_of(request).is_superuser else ["slug", "job_limit", "token_limit"]

    def deleted_with(self, ids: list[int]) -> list[QuerySet]:
        kernels = Kernel.objects.filter(project__in=ids)
        measurements = Measurement.objects.filter(kernel__in=kernels)
        return [kernels, measurements, Action.objects.filter(project__in=ids)]

    def log_deletions(self, request: HttpRequest, queryset: Any) -> Any:
        for project in queryset:  # Its own log goes with it.
            subject = f"project {project.slug}"
            log_rows(user_of(request), None, "deleted", subject, Project, [project.pk])


@admin.register(Token)
class TokenAdmin(RecordAdmin):
    """Deleting a token revokes it. `kernelhub token` makes one."""

    list_display = ["prefix", "user", "created_at", "last_used_at"]
    search_fields = ["prefix", "user__username"]
    exclude = ["digest"]


class TouchedFilter(admin.SimpleListFilter):
    """The entries about one row, such as `?row=results.measurement.7`."""

    title = parameter_name = "row"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[Any, str]]:
        return [(row, " ".join(row.split(".")[1:]).capitalize())] if (row := self.value()) else []

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        label, _, row_id = (self.value() or "").rpartition(".")
        return touching(queryset, label, as_id(row_id)) if self.value() else queryset


@admin.register(Action)
class ActionAdmin(PartAdmin):
    """The log, which nobody may change."""

    project_path = "project"
    readonly_fields = ["rows"]
    list_display = ["at", "who", "verb", "subject", "reason", "project", "rows", "restored_at"]
    list_select_related = ["project"]
    list_filter = ["project", "verb", "at", TouchedFilter]
    search_fields = ["who", "verb", "subject", "reason"]

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        touched = Touched.objects.filter(action=OuterRef("pk")).values("model")
        rows: QuerySet = super().get_queryset(request).annotate(touched_model=Subquery(touched[:1]))
        return rows

    def rows(self, action: Action) -> str | None:
        if not (label := getattr(action, "touched_model", None)) or action.verb == "deleted":
            return None
        model = apps.get_model(label)
        link = '<a href="{}?logged={}">Show the {}</a>'
        return format_html(link, list_url(model), action.pk, model._meta.verbose_name_plural)
