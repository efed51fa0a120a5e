"""Everything here has a default for one machine. docs/hub.md lists the variables."""

import importlib.util
from pathlib import Path
from typing import Any

import environ

from kernelhub import paths
from kernelhub.engine import limits
from kernelhub.jobs.log_context import label_job
from kernelhub.redaction import url_setting

env = environ.Env()

DATA_DIR = paths.data_folder()
DEBUG = env.bool("KERNELHUB_DEBUG", False)
SECRET_KEY = env.str("KERNELHUB_SECRET_KEY", "") or paths.stored_secret(DATA_DIR / "secret-key", 48)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("KERNELHUB_HOSTS", default=[])]
# A proxy that ends TLS passes on an https origin over plain HTTP.
CSRF_TRUSTED_ORIGINS = [f"https://{host}" for host in env.list("KERNELHUB_HOSTS", default=[])]

# The site is reached only through a proxy that ends TLS, so the proxy's headers can be believed.
HTTPS = env.bool("KERNELHUB_HTTPS", False)
if HTTPS:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]  # A container's health check has no proxy before it.
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # These ask for HSTS on subdomains and in browsers' lists, which binds hosts that are not ours.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

INSTALLED_APPS = [
    "kernelhub.web",
    "kernelhub.accounts",
    "kernelhub.catalog",
    "kernelhub.results",
    "kernelhub.jobs",
    "kernelhub.imports",
    "kernelhub.occupancy",
    "kernelhub.tuning",
    "kernelhub.predictions",
    "kernelhub.streamk",
    "kernelhub.sieves",
    "kernelhub.synthesis",
    "kernelhub.history",
    "kernelhub.compare",
    "kernelhub.patterns",
    "kernelhub.profiles",
    "kernelhub.sources",
    "kernelhub.applications",
    "kernelhub.notes",
    "kernelhub.search",
    "kernelhub.archives",
    "kernelhub.web.admin_config.CurationConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "ninja",  # serves the API docs' scripts from here, not from a CDN
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "kernelhub.web.middleware.set_content_policy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "kernelhub.web.middleware.refuse_bad_requests",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "kernelhub.web.middleware.ExplainLostDatabase",
    "kernelhub.web.throttling.limit_requests",
    "kernelhub.web.throttling.LimitGuesses",
    "kernelhub.web.middleware.refuse_bad_bodies",
    "kernelhub.web.middleware.ExplainBadRequests",
]
ROOT_URLCONF = "kernelhub.urls"
WSGI_APPLICATION = "kernelhub.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [paths.ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "kernelhub.web.templatetags.display",
                "kernelhub.web.templatetags.roles",
            ],
        },
    }
]

DATABASES: dict[str, Any] = {
    "default": env.db_url_config(_database_url)
    if (_database_url := url_setting("DATABASE_URL"))
    else {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "kernelhub.sqlite3"}
}
if "sqlite" in DATABASES["default"]["ENGINE"]:
    # The site and the workers all write. A transaction that began by reading could not wait.
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 300,  # An import writes in one transaction.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; "
        "PRAGMA cache_size=-65536; PRAGMA mmap_size=4294967296",
    }
else:
    DATABASES["default"]["OPTIONS"] = {
        # PostgreSQL would compile a query for seconds, to run it in a fraction of one. And it would
        # keep the locks of a host that lost power for two hours.
        "options": "-c jit=off -c tcp_keepalives_idle=10 -c tcp_keepalives_interval=3",
        # A network that drops packets would otherwise hold a request or a worker for many minutes.
        "connect_timeout": 10,
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        "tcp_user_timeout": 120_000,  # Also for a server that stalls in a large write.
    } | DATABASES["default"].get("OPTIONS", {})
DATABASES["default"] |= {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

CELERY_BROKER_URL = (
    url_setting("CELERY_BROKER_URL") or f"sqla+sqlite:///{DATA_DIR / 'broker.sqlite3'}"
)
if CELERY_BROKER_URL.startswith("redis"):  # One that is frozen would hold its callers for ever.
    CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_timeout": 10, "socket_connect_timeout": 5}

NEW_PROJECT_TOKENS = env.int("KERNELHUB_NEW_PROJECT_TOKENS", None)

REQUESTS_PER_MINUTE = env.int("KERNELHUB_REQUESTS_PER_MINUTE", 6000)
COUNTERS_FILE = DATA_DIR / "counters.sqlite3"

LOGIN_URL = "login"
LOGIN_REDIRECT_URL = "overview"
LOGOUT_REDIRECT_URL = "login"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword")
]

TIME_ZONE = "UTC"
USE_I18N = False

_plotly = importlib.util.find_spec("plotly")  # Importing it would cost every process a second.
STATIC_URL = "/static/"
STATIC_ROOT = DATA_DIR / "static"
STATIC_ROOT.mkdir(exist_ok=True)
STATICFILES_DIRS = [
    paths.ASSETS / "static",
    ("plotly", Path(str(_plotly and _plotly.origin)).with_name("package_data")),
]
WHITENOISE_USE_FINDERS = True  # so that no install needs collectstatic

DATA_UPLOAD_MAX_MEMORY_SIZE = limits.UPLOAD_BYTES
DATA_UPLOAD_MAX_NUMBER_FIELDS = limits.FORM_FIELDS
DATA_UPLOAD_MAX_NUMBER_FILES = limits.FILES
NINJA_PAGINATION_CLASS = "kernelhub.web.paging.ListPaging"

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "kernelhub.redaction.RedactingFormatter",
            "format": "%(asctime)s %(job)s%(message)s",
            "datefmt": "%Y-%m-%d %H:%M:%S",
        }
    },
    "handlers": {
        "console": {"class": "logging.StreamHandler", "formatter": "plain", "filters": [label_job]}
    },
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {
        "django": {"handlers": []},
        "django.request": {"level": "ERROR"},
        "tasks": {"level": "INFO"},
        "kernelhub.jobs": {"level": "INFO"},
    },
}
