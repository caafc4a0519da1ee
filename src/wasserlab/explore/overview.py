"""The dashboard's navigation bar, and its first page: how the chapters connect."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import panel as pn
from jinja2 import Template

_NAVIGATION = Template(
    """<style>
nav { background: #14324a; display: flex; flex-wrap: wrap; font-size: 15px }
a { color: white; padding: 7px 13px; text-decoration: none }
a:hover, a:focus, a[aria-current] { background: #0072B2 }
</style><nav aria-label="Pages"><a href="?"><b>wasserlab</b></a>
{% for slug, label in links.items() -%}
<a href="?page={{ slug }}" {% if slug == current %}aria-current="page"{% endif %}>{{ label }}</a>
{%- endfor %}</nav>""",
    autoescape=True,
)

_OVERVIEW = Template(
    """<style>
main { max-width: 1150px; margin: 0 auto; font-size: 16px; line-height: 1.35 }
h1 { font-size: 27px; margin: 14px 0 4px } h2 { font-size: 17px; margin: 14px 0 6px }
section { display: grid; grid-template-columns: repeat(auto-fit, minmax(260px, 1fr)); gap: 12px }
a { padding: 9px 13px; border-left: 4px solid #0072B2; background: #F1F6FA; color: #222;
    text-decoration: none } a:hover, a:focus { background: #DCEBF5 }
b { display: block; color: #005A8C; font-size: 17px }
</style><main>
{% if unknown %}<p role="alert" style="background: #FFF1D6; padding: 6px 10px">
There is no page called “{{ unknown[:40] }}”. Choose one below.</p>{% endif %}
<h1>How do you find something new when you cannot say what it looks like?</h1>
A jet is a cloud of particles, and a blood sample is a cloud of cells. Each numbered page goes with
the notebook of that number. Their data are simulated or synthetic.
{% for heading, cards in parts %}<h2>{{ heading }}</h2><section>
{% for slug, name, text in cards %}<a href="?page={{ slug }}"><b>{{ name }}</b>{{ text }}</a>
{% endfor %}</section>{% endfor %}</main>""",
    autoescape=True,
)

_PARTS = (
    (
        "First, measure how alike two clouds are",
        (
            (
                "transport",
                "1 Transport",
                "Their distance is the work of moving one onto the other. Slicing makes it cheap.",
            ),
            (
                "estimators",
                "2 Estimators",
                "A kernel turns that distance into a similarity. Too few slices bias it.",
            ),
            (
                "landmarks",
                "3 Landmarks",
                "A few well-placed clouds can stand in for all pairs of that kernel.",
            ),
        ),
    ),
    (
        "Then ask which clouds are odd",
        (
            (
                "anomalies",
                "4 Anomalies",
                "Rank jets or patients by how far they lie from the rest, using pages 1 to 3. "
                "This misses a signal that hides inside the bulk.",
            ),
            (
                "your-data",
                "Your data",
                "Upload a table or cytometry files, and leave with a ranking, a map and a report.",
            ),
        ),
    ),
    (
        "Or ask whether the whole sample is odd",
        (
            (
                "topics",
                "5 Topics",
                "With no reference sample, use the near independence of an event's two jets to "
                "unmix a signal.",
            ),
            (
                "two-sample",
                "6 Two-sample",
                "With a reference, learn the ratio of data to reference on landmarks, and get a "
                "p-value.",
            ),
            (
                "negative-weights",
                "7 Negative weights",
                "Learn that ratio even when a simulation's weights take it below zero.",
            ),
        ),
    ),
)


def navigation(links: Mapping[str, str], current: str) -> Any:
    """Return the bar of links. Each is a plain link, so leaving a page ends its session."""
    html = _NAVIGATION.render(links=links, current=current)
    return pn.pane.HTML(html, margin=0, sizing_mode="stretch_width")


def overview(unknown: str = "") -> Any:
    """Return the first page, with a note if the address named an ``unknown`` page."""
    return pn.pane.HTML(
        _OVERVIEW.render(parts=_PARTS, unknown=unknown), sizing_mode="stretch_width"
    )
