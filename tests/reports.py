"""Stored models with findings that no small log gives reliably."""

from contextlib import closing

from sqlalchemy import update

from app.store.sql import tables
from app.store.sql.database import Database
from app.store.training import models


def edit_report(deployment, version, edit):
    """Change what a stored model says of itself."""

    def change(transaction):
        report = models.read(transaction.connection, version).report
        edit(report)
        transaction.connection.execute(update(tables.models).filter_by(version=version).values(report=report))

    with closing(Database(deployment.settings["database_url"])) as database:
        database.write(change)
