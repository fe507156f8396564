"""An evaluation on stdout."""

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from app.cli.report.tables import Report, settings, summary, tables


def print_report(report: Report) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(*summary(report), "", sep="\n")
    for table in tables(report):
        columns = (Column(label, justify="right", overflow="fold") for label in table.columns)
        shown = Table(Column("List", no_wrap=True), *columns, box=box.SIMPLE_HEAD, collapse_padding=True)
        for name, cells in table.rows.items():
            texts = (Text.assemble(figure, (interval and f" {interval}", "dim")) for figure, interval in cells)
            shown.add_row(name, *texts, style="bold" if name == "model" else None)
        console.print(Text.assemble((f"{table.title}. ", "bold"), table.caption), shown)
    for name, chosen in settings(report).items():
        console.print(Text.assemble((f"{name}: ", "bold"), chosen))
