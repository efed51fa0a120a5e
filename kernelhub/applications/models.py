from functools import cached_property

from django.db import models

from kernelhub.catalog.models import Submitted, Variant
from kernelhub.engine.patch.validation.report import ValidationReport


class Validation(Submitted):
    """A patch tried in its application. A user's machine reported it, so it enters no ranking."""

    variant = models.ForeignKey(Variant, models.CASCADE, related_name="validations")
    status = models.CharField(max_length=20)
    speedup = models.FloatField(null=True, help_text="Of the whole application.")
    record = models.JSONField()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.variant}: {self.status}"

    def get_absolute_url(self) -> str:
        return f"{self.variant.get_absolute_url()}#application"

    @cached_property
    def report(self) -> ValidationReport:
        return ValidationReport.model_validate(self.record)
