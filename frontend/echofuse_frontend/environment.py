"""The Jinja environment that renders every page."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.filters import do_filesizeformat

from echofuse_frontend import assets, filters

templates = Environment(
    loader=PackageLoader("echofuse_frontend"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals["static"] = assets.ROOT
templates.filters.update(
    duration=filters.duration,
    filesize=do_filesizeformat,
    labelled=filters.labelled,
    number=filters.number,
    pairs=filters.pairs,
    percent=filters.percent,
    plural=filters.plural,
    sentence=filters.sentence,
    written_columns=filters.written_columns,
)
