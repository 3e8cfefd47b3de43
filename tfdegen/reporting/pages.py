"""Self-contained HTML pages: one file each, with its styles and images inside it.

A page is a template in `templates/` that extends `base.html` and fills the blocks `lead` (under
the title), `content` and, for rules of its own, `style`. Every value is escaped. The filter
`inline` turns an encoded image into an address: `<img src="{{ image | inline }}">`.
"""

import base64
import functools
import io
from pathlib import Path
from typing import Any

import jinja2
from PIL import Image

from tfdegen.store import files


def write_page(path: Path, template: str, *, title: str, **values: Any) -> None:
    page = _environment().get_template(template).render(title=title, **values)
    files.write_text(path, page)


def inline(image: bytes) -> str:
    """The `data:` address of an encoded JPEG, PNG, WebP or GIF image."""
    with Image.open(io.BytesIO(image)) as opened:
        # Cameras write JPEG files that Pillow calls MPO, a name that no browser knows.
        kind = "image/jpeg" if opened.format == "MPO" else opened.get_format_mimetype()
    return f"data:{kind};base64,{base64.b64encode(image).decode('ascii')}"


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tfdegen.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["inline"] = inline
    return environment
