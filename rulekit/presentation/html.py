"""Pages about a model as HTML, which asks for no other file."""

import base64
import os
from html import escape
from typing import Any

import jinja2

import rulekit
from rulekit.data.atomic import atomic_write
from rulekit.model.page.charts import Chart
from rulekit.presentation.plotting import figure_bytes
from rulekit.presentation.wording import counted, printable
from rulekit.rules.quoting import quoted


class Page:
    html: str

    def save(self, path: str | os.PathLike[str]) -> None:
        with atomic_write(path) as stream:
            stream.write(self.html)

    def _repr_html_(self) -> str:
        return f'<iframe width="100%" height="800" srcdoc="{escape(self.html)}"></iframe>'


def render(template: str, **content: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(str(__package__), "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(quoted=quoted, counted=counted, printable=printable, image=_image)
    return environment.get_template(template).render(version=rulekit.__version__, **content) + "\n"


def _image(chart: Chart) -> str:
    content = base64.b64encode(figure_bytes(chart.figure, "svg")).decode()
    return f"data:image/svg+xml;base64,{content}"
