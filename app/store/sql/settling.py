"""Fills in what release 0.1.0 did not record, when its database is migrated or its export is restored."""

from sqlalchemy import JSON, Connection, column, select, table, text, update

# Spelt out here, since a migration must not depend on what the tables have become since.
_MODELS = table("models", column("version"), column("report", JSON))
_DESCRIPTION = "title", "categories", "attributes", "vector", "published_at", "expires_at"


def settle(connection: Connection) -> None:
    is_described = " OR ".join(f"{name} IS NOT NULL" for name in _DESCRIPTION)
    connection.execute(text(f"UPDATE items SET catalogued = true WHERE NOT catalogued AND ({is_described})"))
    # A model's metrics can be traced to the search that made them, if that is still kept.
    searches = []
    for version, report in connection.execute(select(_MODELS).order_by("version")).all():
        if report["settings"].get("searched"):
            searches.append((version, report["metrics"]))
        origin = max((searched for searched, metrics in searches if metrics == report["metrics"]), default=None)
        settled = {"measured_on_version": origin} | report
        connection.execute(update(_MODELS).where(_MODELS.c.version == version).values(report=settled))
