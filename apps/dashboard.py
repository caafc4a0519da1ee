"""The dashboard, for `panel serve apps/dashboard.py`."""

from wasserlab.explore import dashboard

dashboard().servable(title="wasserlab")
