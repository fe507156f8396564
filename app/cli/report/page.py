"""An evaluation as one page that needs no script and no other file."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from app.cli.report.tables import MEASURES, Report, settings, summary, tables


def render_html(report: Report) -> str:
    templates = Environment(loader=PackageLoader("app.cli.report", "."), autoescape=True, undefined=StrictUndefined)
    return templates.get_template("page.html").render(
        report=report, measures=MEASURES, summary=summary(report), tables=tables(report), settings=settings(report)
    )
