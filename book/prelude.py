"""This runs first in each notebook that is executed for the book.

It shows each panel of a figure as a Bokeh plot of its own, so that the page can stack them on a phone,
and it sets titles and legends where a narrow screen has room for them.
"""


def _prepare_for_the_book():
    import json
    import math
    from html import escape

    import holoviews as hv
    from bokeh.embed import json_item
    from bokeh.models import Legend
    from IPython import get_ipython

    from wasserlab import exercises, plain

    def panel(element):
        plot = hv.render(element, backend="bokeh")
        title, plot.title = plot.title.text if plot.title else "", None
        is_square = plot.frame_width and plot.frame_width == plot.frame_height
        is_diagram = plot.frame_width and not any(axis.visible for axis in plot.axis)
        if is_square:
            side = min(plot.frame_width, 260)
            plot.update(frame_width=side, frame_height=side, sizing_mode=None)
        elif is_diagram:  # It keeps its proportions, and a narrow page scrolls it.
            plot.sizing_mode = None
        else:
            plot.update(frame_width=None, width=None, sizing_mode="stretch_width")
        height = plot.frame_height + 55 if plot.frame_height else plot.height or 340
        for legend in [each for each in plot.right if isinstance(each, Legend)]:
            plot.right.remove(legend)
            longest = max((len(getattr(i.label, "value", "")) for i in legend.items), default=0)
            legend.update(ncols=2 if longest < 18 else 1, location="center", spacing=6)
            plot.add_layout(legend, "below")
            height += 26 * math.ceil(len(legend.items) / legend.ncols)
        if not plot.frame_height:
            plot.height = height
        item = json.dumps(json_item(plot)).replace("<", "\\u003c")
        return (
            f'<div><div class="plot-title">{escape(title)}</div>'
            f'<div class="plot" style="min-height:{height}px" data-item>{item}</div></div>'
        )

    def show(figure, **_):
        is_row = isinstance(figure, hv.Layout | hv.NdLayout)
        elements, columns = (figure.values(), figure.shape[1]) if is_row else ([figure], 1)
        panels = "".join(map(panel, elements))
        return {"text/html": f'<div class="plots" style="--columns:{columns}">{panels}</div>'}

    def the_courses(function):
        print(f"These results use the course's {function.__name__}.")
        return getattr(plain, function.__name__)

    get_ipython().display_formatter.mimebundle_formatter.for_type(hv.core.Dimensioned, show)
    exercises.yours_or_plain = the_courses  # The book's reader cannot run this cell again.


_prepare_for_the_book()
