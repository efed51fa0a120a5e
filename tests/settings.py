"""The real settings, kept away from a developer's own hub."""

import atexit
import os
import shutil
import tempfile

_data = tempfile.mkdtemp(prefix="kernelhub-tests-")
atexit.register(shutil.rmtree, _data, ignore_errors=True)
os.environ["KERNELHUB_DATA_DIR"] = _data
os.environ["DATABASE_URL"] = os.environ.get("KERNELHUB_TEST_DATABASE_URL", "")
os.environ["CELERY_BROKER_URL"] = "memory://tests"
os.environ["KERNELHUB_REQUESTS_PER_MINUTE"] = "1000000"  # Also for the hubs that tests start.

from kernelhub.settings import *  # noqa: E402, F403
from kernelhub.settings import DATABASES  # noqa: E402

if not os.environ["DATABASE_URL"]:
    # A file, since jobs write from several threads.
    DATABASES["default"]["TEST"] = {"NAME": f"{_data}/test.sqlite3"}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # Or each new test client would list every static file.
