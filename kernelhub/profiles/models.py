"""What profilers reported. None of it was measured by the judge, so none of it ranks."""

from functools import cached_property

from django.db import models
from django.urls import reverse

from kernelhub.accounts.models import Project
from kernelhub.catalog.models import Submitted, Variant
from kernelhub.engine.formats.hotspots import Ranking
from kernelhub.engine.formats.ncu_launch import ProfiledLaunch


class Profile(Submitted):
    """An application's kernels, by their share of the time."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="profiles")
    name = models.CharField(max_length=200)
    record = models.JSONField()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("profile", args=[self.pk])

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking.model_validate(self.record)


class Metrics(Submitted):
    """One file from Nsight Compute, as far as it concerns a variant."""

    variant = models.ForeignKey(Variant, models.CASCADE, related_name="metrics")
    name = models.CharField(max_length=200)
    record = models.JSONField()

    class Meta:
        ordering = ["-id"]
        verbose_name_plural = "metrics"

    def __str__(self) -> str:
        return self.name

    @property
    def project(self) -> Project:
        return self.variant.kernel.project

    @cached_property
    def launches(self) -> list[ProfiledLaunch]:
        return [ProfiledLaunch.model_validate(launch) for launch in self.record]
