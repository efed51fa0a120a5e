from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

DEFAULT_PROJECT = "default"


class Role(models.TextChoices):
    """Each may do all that those before it may."""

    VIEWER = "viewer"
    CONTRIBUTOR = "contributor"
    CURATOR = "curator"

    @property
    def and_above(self) -> list[str]:
        return Role.values[Role.values.index(self) :]


class Project(models.Model):
    class Access(models.TextChoices):
        PRIVATE = "private", "Private: only its members"
        VIEWER = "viewer", "Hub-wide: everyone may view"
        CONTRIBUTOR = "contributor", "Hub-wide: everyone may contribute"

    slug = models.SlugField(unique=True, help_text="The project's name in addresses.")
    name = models.CharField(max_length=100)
    description = models.TextField(blank=True)
    access = models.CharField(max_length=20, choices=Access, default=Access.PRIVATE)
    job_limit = models.PositiveIntegerField(default=5000, help_text="Most jobs queued at once.")
    token_limit = models.PositiveBigIntegerField(
        null=True, blank=True, help_text="Most model tokens in a month. Empty for no limit."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["slug"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("project", args=[self.slug])

    @property
    def is_private(self) -> bool:
        return self.access == self.Access.PRIVATE


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=20, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="member_once")]

    def __str__(self) -> str:
        return f"{self.user} in {self.project}"


class Invitation(models.Model):
    """A link that lets one person join, with a new account or their own. Only a hash is kept."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="invitations")
    role = models.CharField(max_length=20, choices=Role)
    name = models.CharField(max_length=100, help_text="Whom it is for, to tell it by.")
    digest = models.CharField(max_length=64, unique=True)
    created_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    expires_at = models.DateTimeField()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.name} as {self.role}"


class Action(models.Model):
    """Who did what. It holds names as text, so that it outlives those whom it names."""

    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="actions")
    at = models.DateTimeField(default=timezone.now)
    who = models.CharField(max_length=150)
    verb = models.CharField(max_length=40)
    subject = models.TextField()
    reason = models.TextField(blank=True)
    restored_at = models.DateTimeField(null=True, editable=False, help_text="From an archive.")

    class Meta:
        ordering = ["-at", "-id"]

    def __str__(self) -> str:
        return f"{self.who} {self.verb} {self.subject}"


class Touched(models.Model):
    """A row that an action changed. It has no foreign key, so that it outlives the row."""

    action = models.ForeignKey(Action, models.CASCADE, related_name="touched")
    model = models.CharField(max_length=60, help_text="Such as results.measurement.")
    row_id = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["model", "row_id", "action"], name="touched_once")
        ]

    def __str__(self) -> str:
        return f"{self.model} {self.row_id}"


class Token(models.Model):
    """Only a hash is kept, so a token is shown once."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100, blank=True, help_text="What it is for.")
    prefix = models.CharField(max_length=12, help_text="The token's start, to tell it by.")
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return f"{self.prefix}…"
