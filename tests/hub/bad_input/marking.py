from django.apps import apps
from django.db.models import Value
from django.db.models.functions import Concat

FORMULA, TAG = "=1+1", "<b id=mark>"
MARK = f'{FORMULA}">{TAG}*/'
_TEXTS = {
    *("name", "description", "note", "text", "message", "log", "assembly", "compiler", "commit"),
    *("reason", "pin_reason", "refusal", "finding", "problem", "subject", "who", "accepted_by"),
    *("applies_when", "change", "worker"),
}
_IN_ADDRESSES = {"Kernel", "Candidate", "DataFile"}  # Their names have stricter rules.


def mark_every_text():
    """Puts a formula, a tag and a comment's end before each stored name and piece of prose."""
    for model in apps.get_models():
        names = {field.name for field in model._meta.fields if not field.is_relation} & _TEXTS
        if model.__module__.startswith("kernelhub."):
            for name in names - {"name"} if model.__name__ in _IN_ADDRESSES else names:
                rows = model._base_manager.exclude(**{name: ""})
                rows.update(**{name: Concat(Value(MARK), name)})
