"""The schema. Ids are the caller's text; keys are dense integers, never reused, that double as array rows."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    column,
    false,
    text,
    true,
)

metadata = MetaData()

# SQLite orders a table by its key only when the type is spelt INTEGER, which holds 64 bits there.
_Position = BigInteger().with_variant(Integer(), "sqlite")

head = Table(
    "head",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("position", BigInteger, nullable=False),
    Column("users_position", BigInteger, nullable=False),
    Column("items_position", BigInteger, nullable=False),
    Column("user_keys", Integer, nullable=False),
    Column("item_keys", Integer, nullable=False),
    Column("type_keys", Integer, nullable=False),
    Column("event_changes", BigInteger, nullable=False),
    Column("feature_changes", BigInteger, nullable=False),
    Column("vector_length", Integer, nullable=False),
    Column("model_version", Integer),
    Column("pinned", Boolean, nullable=False),
    Column("trend_blob", Text),
    Column("trend_position", BigInteger, nullable=False),
    # The last position at which any user's attributes or preferences changed.
    Column("attributes_position", BigInteger, nullable=False, server_default="0"),
    Column("stamp", BigInteger, nullable=False, server_default="0"),
    # The last position at which any placement or experiment changed.
    Column("placements_position", BigInteger, nullable=False, server_default="0"),
    Column("signing_key", BigInteger, nullable=False, server_default="0"),
    Column("booked_position", BigInteger, nullable=False, server_default="0"),
    Column("booked_rules", BigInteger, nullable=False, server_default="0"),
    Column("bookings", BigInteger, nullable=False, server_default="0"),
    Column("has_links", Boolean, nullable=False, server_default=false()),
    Column("has_ties", Boolean, nullable=False, server_default=false()),
    Column("currency", Text),
)

# A random stamp for each recent write, by which a process can tell that the database still holds what it has read.
commits = Table(
    "commits",
    metadata,
    Column("position", _Position, primary_key=True, autoincrement=False),
    Column("stamp", BigInteger, nullable=False),
)

users = Table(
    "users",
    metadata,
    Column("key", Integer, primary_key=True, autoincrement=False),
    # Null once erased or merged away. The row stays, to tell every process to forget the key.
    Column("id", Text),
    # The last position at which this user's past changed, which tells processes to drop their cached copy.
    Column("rewritten_at", BigInteger),
    # This user's factors are ignored in any model that was trained before this position.
    Column("reset_at", BigInteger),
    Column("attributes", Text),
    # The variants that this user keeps after a merge, whatever their id hashes to, as JSON by experiment.
    Column("variants", Text),
    # True once a tracker has named them as a user, false while only as a visitor, and null if none has.
    Column("is_account", Boolean),
    # When a tracker last stated each attribute, as JSON by name.
    Column("trait_times", Text),
    # The conditions that they follow and mute, as JSON.
    Column("preferences", Text),
    Index("users_by_id", "id", unique=True),
    Index(
        "users_by_rewrite",
        "rewritten_at",
        sqlite_where=text("rewritten_at IS NOT NULL"),
        postgresql_where=text("rewritten_at IS NOT NULL"),
    ),
)

IS_TO_EMBED = column("embedding").is_(None) & (column("catalogued") == true())
items = Table(
    "items",
    metadata,
    Column("key", Integer, primary_key=True, autoincrement=False),
    Column("id", Text, nullable=False),
    Column("position", BigInteger, nullable=False),
    Column("first_heard_at", BigInteger, nullable=False),
    Column("title", Text),
    # The id and title, case-folded in Python, because the two databases fold differently.
    Column("search_text", Text, nullable=False),
    Column("categories", Text),
    Column("available", Boolean, nullable=False),
    Column("published_at", BigInteger),
    Column("expires_at", BigInteger),
    Column("attributes", Text),
    Column("vector", LargeBinary),
    # Whether it was ever saved, and is not known only from events.
    Column("catalogued", Boolean, nullable=False, server_default=false()),
    # Of the file's rows that last set it, so that the same rows are passed over next time. Any other edit clears it.
    Column("row_digest", BigInteger),
    # `domain.items.Causes`, with spaces between them. An edit that says whether the item is available clears it.
    Column("retired_by", Text),
    # Kept out of every list by hand. No file, feed or webhook clears it.
    Column("blocked", Boolean, nullable=False, server_default=false()),
    # The attribute of that name. An item's product is its family, or else the item itself.
    Column("family", Text),
    # The sentence encoder's, a byte for each number. Null until it has read the item, and empty if that has no text.
    Column("embedding", LargeBinary),
    Index("items_to_embed", "key", sqlite_where=IS_TO_EMBED, postgresql_where=IS_TO_EMBED),
    Index(
        "items_by_family",
        "family",
        "key",
        sqlite_where=text("family IS NOT NULL"),
        postgresql_where=text("family IS NOT NULL"),
    ),
    Index("items_by_id", "id", unique=True),
    Index("items_by_position", "position", unique=True),
)

# One row while a sentence encoder is set.
encoder = Table(
    "encoder",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("model", Text, nullable=False),
    # Of the files that made the stored embeddings.
    Column("checksum", Text),
    Column("problem", Text),
)

# One row, once a worker has pulled the catalogue. Like a lease, it tells of this deployment, and is not exported.
pulls = Table(
    "pulls",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("source", Text, nullable=False),
    Column("is_hastened", Boolean, nullable=False, server_default=false()),
    Column("is_under_way", Boolean, nullable=False),
    Column("tried_at", BigInteger),
    Column("failures", Integer, nullable=False),
    Column("error", Text),
    Column("succeeded_at", BigInteger),
    Column("items", Integer),
    Column("changed", Integer),
    Column("retired", Integer),
    Column("warnings", JSON, nullable=False),
)

placements = Table(
    "placements",
    metadata,
    Column("name", Text, primary_key=True),
    Column("description", Text),
    Column("options", Text, nullable=False),
    Column("public", Boolean, nullable=False, server_default=false()),
)

_IS_FIRST = column("is_repeat") == false()
# The map of ids. A row leads from an id's keyed digest to a user or, once they are erased, to the time of that.
links = Table(
    "links",
    metadata,
    Column("digest", BigInteger, primary_key=True, autoincrement=False),
    Column("time", BigInteger, primary_key=True, autoincrement=False),
    Column("is_login", Boolean, nullable=False),
    Column("user_key", Integer),
    Column("erased_at", BigInteger),
    Column("is_repeat", Boolean, nullable=False, server_default=false()),
    Column("order_digest", BigInteger),
    Index("links_by_user", "user_key"),
    Index("links_without_repeats", "digest", "time", sqlite_where=_IS_FIRST, postgresql_where=_IS_FIRST),
)

orders = Table(
    "orders",
    metadata,
    Column("id", Text, primary_key=True),
    # The platform's own id for it.
    Column("number", Text),
    Column("user_key", Integer),
    # Null until a sale is reported.
    Column("time", BigInteger),
    Column("position", BigInteger, nullable=False),
    Column("changed_at", BigInteger, nullable=False),
    # Its facts, as JSON. Null for what a release stored as plain events, until the order is reported again.
    Column("state", Text),
    # As for an event.
    Column("via", BigInteger),
    Index("orders_by_number", "number"),
    Index("orders_by_user", "user_key", "time", "position"),
)

# Two rows for each pair of ids that are one person's. `user_key` is that of the last user to have the first id.
ties = Table(
    "ties",
    metadata,
    Column("digest", BigInteger, primary_key=True, autoincrement=False),
    Column("other", BigInteger, primary_key=True, autoincrement=False),
    Column("user_key", Integer),
)

# The digests of the ids that an order was reported under, other than the one that gives it its user.
other_buyers = Table(
    "other_buyers",
    metadata,
    Column("order_id", Text, primary_key=True),
    Column("digest", BigInteger, primary_key=True, autoincrement=False),
    Index("other_buyers_by_digest", "digest"),
)

# Segment's messages that were of no use, by their event's name, and what came again for erased users.
ignored_events = Table(
    "ignored_events",
    metadata,
    Column("name", Text, primary_key=True),
    Column("count", BigInteger, nullable=False),
    Column("reason", Text, nullable=False),
)

event_types = Table(
    "event_types",
    metadata,
    Column("key", Integer, primary_key=True, autoincrement=False),
    Column("id", Text, nullable=False),
    Index("event_types_by_id", "id", unique=True),
)

events = Table(
    "events",
    metadata,
    Column("position", _Position, primary_key=True, autoincrement=False),
    Column("time", BigInteger, nullable=False),
    Column("arrived_at", BigInteger, nullable=False),
    Column("weight", Double, nullable=False),
    Column("user_key", Integer, nullable=False),
    Column("item_key", Integer, nullable=False),
    Column("type_key", Integer, nullable=False),
    Column("fingerprint", BigInteger),
    Column("event_id", Text),
    Column("attributes", Text),
    Column("value", Double),
    Column("recommendation_id", Text),
    Column("order_id", Text),
    Column("currency", Text),
    Column("is_personal", Boolean),
    # The digest of the id that it was sent under, if a login or a merge has given it to another user.
    Column("via", BigInteger),
    # One index finds both histories and duplicates: each further index would halve the write rate.
    Index("events_by_user", "user_key", "fingerprint", unique=True),
)

daily_counts = Table(
    "daily_counts",
    metadata,
    Column("day", Integer, primary_key=True, autoincrement=False),
    Column("type_key", Integer, primary_key=True, autoincrement=False),
    Column("events", BigInteger, nullable=False),
)

# What reports read. Each row is also added to one for all models, so that few are read unless models are asked about.
results = Table(
    "results",
    metadata,
    Column("model_version", Integer, primary_key=True, autoincrement=False),
    Column("day", Integer, primary_key=True, autoincrement=False),
    Column("placement", Text, primary_key=True),
    Column("strategy", Text, primary_key=True),
    Column("lists", BigInteger, nullable=False),
    Column("clicked_lists", BigInteger, nullable=False),
    Column("clicks", BigInteger, nullable=False),
    Column("conversions", BigInteger, nullable=False),
    Column("unknown_ids", BigInteger, nullable=False),
    # Whole millionths, in decimal digits: a sum can pass 64 bits, and must still add and subtract exactly.
    Column("revenue", Text, nullable=False, server_default="0"),
    Column("foreign_orders", BigInteger, nullable=False, server_default="0"),
    Column("foreign_refunds", BigInteger, nullable=False, server_default="0"),
)

# The lists that have a click, from whichever users.
list_clicks = Table(
    "list_clicks",
    metadata,
    Column("serial", _Position, primary_key=True, autoincrement=False),
    Column("clicks", BigInteger, nullable=False),
)

# What each user has added to `results`, as counted at this position and under these rules. A long history has a
# further row for each time that only its newest events were counted.
credits = Table(
    "credits",
    metadata,
    Column("user_key", Integer, primary_key=True, autoincrement=False),
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    Column("rules", BigInteger, nullable=False),
    Column("lines", Text, nullable=False),
)

# Each process's latest flush of counts, so that one that is tried again counts once.
flushes = Table(
    "flushes",
    metadata,
    Column("process", Text, primary_key=True),
    Column("number", BigInteger, nullable=False),
    Column("flushed_at", BigInteger, nullable=False),
)

experiments = Table(
    "experiments",
    metadata,
    Column("key", Integer, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False),
    Column("placement", Text, nullable=False),
    Column("variants", Text, nullable=False),
    Column("started_at", BigInteger, nullable=False),
    Column("stopped_at", BigInteger),
    Column("adopted", Text),
    Column("bases", Text, nullable=False, server_default="[]"),
)

_IS_DUE, _HAS_PAID = column("is_due") == true(), text("tier > 0")
# By id, since a visitor who has only been shown lists has no key.
participants = Table(
    "participants",
    metadata,
    Column("user_id", Text, primary_key=True),
    Column("experiment", Integer, primary_key=True, autoincrement=False),
    Column("variant", Integer, nullable=False),
    Column("joined_at", BigInteger, nullable=False),
    Column("crossed", Boolean, nullable=False),
    Column("outcome", Text, nullable=False),
    # The outcome has yet to be counted from `joined_at`.
    Column("is_due", Boolean, nullable=False),
    # Repeats the outcome's, so that those who spent most are found without a scan.
    Column("tier", Integer, nullable=False, server_default="0"),
    Index("participants_by_tier", "experiment", "tier", sqlite_where=_HAS_PAID, postgresql_where=_HAS_PAID),
    Index("participants_due", "user_id", sqlite_where=_IS_DUE, postgresql_where=_IS_DUE),
)

# An experiment's sums over its participants, as they stood at the end of each hour. The newest are current.
looks = Table(
    "looks",
    metadata,
    Column("experiment", Integer, primary_key=True, autoincrement=False),
    Column("hour", Integer, primary_key=True, autoincrement=False),
    Column("moments", Text, nullable=False),
    Column("tiers", Text, nullable=False, server_default="{}"),
)

# Users lately erased or merged away, whose lists some process may have yet to flush.
departures = Table(
    "departures",
    metadata,
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    Column("digest", BigInteger, nullable=False),
    Column("successor", Text),
    Column("departed_at", BigInteger, nullable=False),
    Index("departures_by_successor", "successor"),
)

models = Table(
    "models",
    metadata,
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("created_at", BigInteger, nullable=False),
    Column("blob", Text, nullable=False),
    Column("position", BigInteger, nullable=False),
    Column("event_changes", BigInteger, nullable=False),
    Column("report", JSON, nullable=False),
)

chunks = Table(
    "chunks",
    metadata,
    Column("blob", Text, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("data", LargeBinary, nullable=False),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("state", Text, nullable=False),
    Column("reason", Text),
    Column("progress", Double, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("model_version", Integer),
    Column("data_changes", BigInteger),
    Column("created_at", BigInteger, nullable=False),
    Column("started_at", BigInteger),
    Column("finished_at", BigInteger),
    Column("scope", Text),
    Column("scope_reason", Text),
    Index("runs_by_state", "state", "id"),
)

# Whose shelves the merchandiser's key may preview. With no `until`, a user stays open until an admin closes them.
open_users = Table(
    "open_users",
    metadata,
    Column("user_key", Integer, primary_key=True, autoincrement=False),
    Column("until", BigInteger),
)

leases = Table(
    "leases",
    metadata,
    Column("name", Text, primary_key=True),
    Column("holder", Text, primary_key=True),
    Column("expires_at", BigInteger, nullable=False),
)
