"""Changes to projects and their members. Each checks the role that it takes, and is logged."""

from django.conf import settings
from django.contrib.auth.models import User
from django.db import IntegrityError, transaction
from django.utils.text import slugify

from kernelhub.accounts.models import Membership, Project, Role
from kernelhub.accounts.selectors import require
from kernelhub.accounts.services import log_action, save_if_valid
from kernelhub.engine.errors import BadRequest

_SLUG_LENGTH = 50


@transaction.atomic
def create_project(
    user: User,
    name: str,
    slug: str = "",
    description: str = "",
    access: str = Project.Access.PRIVATE,
) -> Project:
    """Its creator curates it."""
    slug = slug.lower() or slugify(name)[:_SLUG_LENGTH]
    if not slug:
        raise BadRequest("slug: give a short name for addresses, in Latin letters and digits.")
    project = Project(name=name.strip(), slug=slug, description=description, access=access)
    project.token_limit = settings.NEW_PROJECT_TOKENS
    taken = BadRequest(f"slug: the short name {slug} is taken; choose another.")
    if Project.objects.filter(slug__iexact=slug).exists():
        raise taken
    try:
        save_if_valid(project)
    except IntegrityError:
        raise taken from None
    project.memberships.create(user=user, role=Role.CURATOR)
    log_action(user, project, "created", f"the project. {project.get_access_display()}")
    return project


@transaction.atomic
def change_project(user: User, project: Project, **changes: str) -> Project:
    """Takes a name, a description and an access. The slug stays, since links and scripts use it."""
    project = _locked(project)
    require(user, project, Role.CURATOR)
    old_name, old_access = project.name, project.access
    for field, value in changes.items():
        setattr(project, field, value.strip())
    save_if_valid(project)
    if project.name != old_name:
        log_action(user, project, "renamed", f"the project from {old_name} to {project.name}")
    if project.access != old_access:
        log_action(user, project, "changed access", f"to “{project.get_access_display()}”")
    return project


@transaction.atomic
def delete_project(user: User, project: Project) -> None:
    require(user, project := _locked(project), Role.CURATOR)
    if project.kernels.exists():
        raise BadRequest(f"{project} still has kernels. To lose those too, use the admin.")
    log_action(user, None, "deleted", f"the project {project.slug}")
    project.delete()


@transaction.atomic
def set_role(user: User, project: Project, member: User, role: Role) -> Membership:
    """Adds the member if need be."""
    require(user, _locked(project), Role.CURATOR)
    if not (membership := project.memberships.filter(user=member).first()):
        log_action(user, project, "added", f"{member} as {role}")
        return project.memberships.create(user=member, role=role)
    if membership.role != role:
        _keep_a_curator(membership)
        log_action(user, project, "changed role", f"of {member} from {membership.role} to {role}")
        membership.role = role
        membership.save()
    return membership


@transaction.atomic
def remove_member(user: User, project: Project, member: User) -> None:
    """Anyone may remove themselves."""
    require(user, _locked(project), Role.VIEWER if member == user else Role.CURATOR)
    if not (membership := project.memberships.filter(user=member).first()):
        return
    _keep_a_curator(membership)
    membership.delete()
    verb, subject = ("left", "the project") if member == user else ("removed", member)
    log_action(user, project, verb, subject)


def _locked(project: Project) -> Project:
    """So that two curators cannot each step down, counting on the other."""
    return Project.objects.select_for_update(no_key=True).get(pk=project.pk)


def _keep_a_curator(leaving: Membership) -> None:
    curators = leaving.project.memberships.filter(role=Role.CURATOR, user__is_active=True)
    if list(curators) == [leaving]:
        raise BadRequest(
            f"{leaving.user} is the only curator of {leaving.project}. Make another curator first."
        )
