"""The Celery app. The database holds every job; the broker only wakes a worker sooner."""

import os

from celery import Celery
from kombu.exceptions import OperationalError
from kombu.transport import sqlalchemy

WAKE_TASK = "kernelhub.run_jobs"

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "kernelhub.settings")
# On the class, because as a transport option it is passed on to SQLAlchemy, which refuses it.
sqlalchemy.Transport.polling_interval = 0.2

app = Celery("kernelhub", include=["tasks.entry_points"])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.conf.update(
    task_default_queue="kernelhub",
    task_ignore_result=True,
    task_publish_retry=False,
    broker_connection_timeout=2,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    # Jobs wait on children and models, and a forked pool could not share one supervisor.
    worker_pool="threads",
    worker_concurrency=3,
    worker_enable_remote_control=False,
    worker_cancel_long_running_tasks_on_connection_loss=True,  # Or it warns; none runs long.
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
)


def broker_answers() -> bool:
    try:
        with app.connection_for_read() as broker:
            broker.ensure_connection(max_retries=0)
    except OperationalError:
        return False
    return True
