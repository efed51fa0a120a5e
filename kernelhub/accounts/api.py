from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema, Status
from ninja.pagination import paginate
from ninja.security import HttpBearer

from kernelhub.accounts import projects
from kernelhub.accounts.models import Membership, Project, Role
from kernelhub.accounts.selectors import (
    find_user,
    get_project,
    members_of,
    projects_for,
    roles_in_request,
    user_of,
)
from kernelhub.accounts.services import token_holder
from kernelhub.engine.mep.fields import Prose, Table

router = Router(tags=["projects"])

_PROJECT = "/projects/{project}/"
_MEMBER = _PROJECT + "members/{username}/"
_ACCESS = "`private`, or the role that everyone with an account has"


class TokenAuth(HttpBearer):
    """Also refuses a write to a project before its body is read, so no route can forget to.

    A route whose writes take another role says so: `auth=TokenAuth(Role.CURATOR)`.
    """

    def __init__(self, to_write: Role = Role.CONTRIBUTOR) -> None:
        super().__init__()
        self.to_write = to_write

    def authenticate(self, request: HttpRequest, token: str) -> User | None:
        user = token_holder(request)
        slug = request.resolver_match and request.resolver_match.kwargs.get("project")
        if user and slug and request.method != "GET":
            get_project(user, slug, self.to_write)
        return user


class ProjectIn(Table):
    name: Prose
    slug: Prose = Field("", description="Its name in addresses, for good. Default: from `name`")
    description: Prose = ""
    access: Project.Access = Field(Project.Access.PRIVATE, description=_ACCESS)


class ProjectChanges(Table):
    name: Prose | None = None
    description: Prose | None = None
    access: Project.Access | None = Field(None, description=_ACCESS)


class ProjectOut(Schema):
    slug: str
    name: str
    description: str
    access: Project.Access = Field(description=_ACCESS)
    role: Role = Field(description="Yours")
    url: str = Field(alias="get_absolute_url", description="The path of its page")

    @staticmethod
    def resolve_role(project: Project, context: dict[str, Any]) -> Role:
        return roles_in_request(user_of(context["request"]))[project.pk]


class MemberIn(Table):
    role: Role


class MemberOut(Schema):
    username: str = Field(alias="user.username")
    role: Role


@router.get("/projects/", response=list[ProjectOut])
@paginate
def list_projects(request: HttpRequest) -> QuerySet[Project]:
    return projects_for(user_of(request))


@router.post("/projects/", response={201: ProjectOut})
def create_project(request: HttpRequest, body: ProjectIn) -> Status:
    """You become its curator."""
    return Status(201, projects.create_project(user_of(request), **body.model_dump()))


@router.get(_PROJECT, response=ProjectOut)
def read_project(request: HttpRequest, project: str) -> Project:
    return get_project(user_of(request), project)


@router.patch(_PROJECT, response=ProjectOut, auth=TokenAuth(Role.CURATOR))
def change_project(request: HttpRequest, project: str, body: ProjectChanges) -> Project:
    user, changes = user_of(request), body.model_dump(mode="json", exclude_none=True)
    return projects.change_project(user, get_project(user, project), **changes)


@router.delete(_PROJECT, response={204: None}, auth=TokenAuth(Role.CURATOR))
def delete_project(request: HttpRequest, project: str) -> Status:
    """Only one with no kernels."""
    projects.delete_project(user := user_of(request), get_project(user, project))
    return Status(204, None)


@router.get(_PROJECT + "members/", response=list[MemberOut])
@paginate
def list_members(request: HttpRequest, project: str) -> QuerySet[Membership]:
    return members_of(get_project(user_of(request), project))


@router.put(_MEMBER, response=MemberOut, auth=TokenAuth(Role.CURATOR))
def set_role(request: HttpRequest, project: str, username: str, body: MemberIn) -> Membership:
    """Adds someone who has an account, or changes their role. The last curator stays one."""
    user = user_of(request)
    return projects.set_role(user, get_project(user, project), find_user(username), body.role)


@router.delete(_MEMBER, response={204: None}, auth=TokenAuth(Role.VIEWER))
def remove_member(request: HttpRequest, project: str, username: str) -> Status:
    """A curator removes anyone, and anyone themselves. The last curator stays."""
    found = get_project(user := user_of(request), project)
    membership = get_object_or_404(members_of(found), user=find_user(username))
    projects.remove_member(user, found, membership.user)
    return Status(204, None)
