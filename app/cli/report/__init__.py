"""Shows an evaluation, in a terminal or as one self-contained page."""

from app.cli.report.page import render_html
from app.cli.report.terminal import print_report

__all__ = ["print_report", "render_html"]
