import hashlib
import secrets
from datetime import timedelta

from django.conf import settings
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import Model
from django.http import HttpRequest
from django.utils import timezone

from kernelhub import paths
from kernelhub.accounts.models import Action, Project, Token
from kernelhub.engine.errors import BadRequest

FIRST_USER = "admin"
_USE_NOTED_EVERY = timedelta(minutes=5)


def save_if_valid(row: Model) -> None:
    try:
        row.full_clean()
    except ValidationError as error:
        causes = (f"{field}: {' '.join(texts)}" for field, texts in error.message_dict.items())
        raise BadRequest(" ".join(causes)) from None
    row.save()


def ensure_user(username: str, *, admin: bool = False) -> User:
    user = User.objects.filter(username=username).first()
    if not user:
        user = User(username=username)
        user.set_unusable_password()
        save_if_valid(user)
    if admin:
        user.is_staff = user.is_superuser = True
    user.save()
    return user


def first_password() -> str | None:
    """Gives a new hub someone to sign in as. Returns that password for as long as it holds."""
    stored = settings.DATA_DIR / "first-password"
    if not User.objects.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX).exists():
        first = ensure_user(FIRST_USER, admin=True)
        first.set_password(paths.stored_secret(stored, 12))
        first.save()
    user = User.objects.filter(username=FIRST_USER).first()
    if stored.exists() and user and user.check_password(password := stored.read_text()):
        return password
    stored.unlink(missing_ok=True)
    return None


def log_action(
    user: User, project: Project | None, verb: str, subject: object, reason: str = ""
) -> None:
    """With no project, only administrators read it."""
    Action.objects.create(
        project=project, who=user.username, verb=verb, subject=str(subject), reason=reason
    )


def create_token(user: User, name: str = "") -> str:
    if not user.is_active:
        raise BadRequest(f"{user.username} is deactivated; reactivate them in the admin")
    secret = f"kh_{secrets.token_urlsafe(32)}"
    save_if_valid(Token(user=user, name=name, prefix=secret[:9], digest=digest_of(secret)))
    return secret


def revoke_token(token: Token) -> None:
    token.delete()


def authenticate_token(secret: str) -> User | None:
    tokens = Token.objects.filter(digest=digest_of(secret), user__is_active=True)
    if not (token := tokens.select_related("user").first()):
        return None
    if not token.last_used_at or timezone.now() - token.last_used_at > _USE_NOTED_EVERY:
        tokens.update(last_used_at=timezone.now())
    return token.user


def token_holder(request: HttpRequest) -> User | None:
    """Looked up once, since both the rate limit and the route ask."""
    if not hasattr(request, "token_holder"):
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        user = authenticate_token(secret.strip()) if scheme.lower() == "bearer" else None
        request.token_holder = user  # type: ignore[attr-defined]
    return request.token_holder  # type: ignore[attr-defined,no-any-return]


def digest_of(secret: str) -> str:
    # 256 random bits need no salt and no slow hash.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
