"""What /docs offers to send. Without these it makes up a value for every field, which the service refuses.

The ids are unlike any shop's own, so that trying an example overwrites nothing.
"""

_USER, _ITEM, _PLACEMENT = "example-user", "example-item", "example-placement"
_VISITOR = "0123456789abcdef0123456789abcdef"
_VIEWED = {"type": "track", "userId": _USER, "event": "Product Viewed", "properties": {"product_id": _ITEM}}
_ITEM_FIELDS = {"title": "Red mug", "categories": ["kitchen"], "attributes": {"price": 9.5}}

PARAMETERS = {
    "user_id": _USER,
    "item_id": _ITEM,
    "positive": _ITEM,
    "negative": _ITEM,
    "order_id": "example-order",
    "placements/name": _PLACEMENT,
    "experiments/name": "example-experiment",
}
"""For those that are required: by name, or by the first word of the path and the name."""

BODIES: dict[str, object] = {
    "POST /recommendations": {"history": [_ITEM], "k": 4},
    "POST /pages": {"user_id": _USER, "lists": [{"k": 4}, {"strategy": "newest", "k": 4}]},
    "POST /interactions": {"user_id": _USER, "item_id": _ITEM, "type": "view"},
    "POST /storefront/lists": {"visitor": _VISITOR, "placements": [_PLACEMENT]},
    "POST /storefront/events": {"visitor": _VISITOR, "events": [{"item_id": _ITEM, "type": "view"}]},
    "POST /v1/batch": {"batch": [_VIEWED]},
    "POST /v1/track": _VIEWED,
    "POST /v1/identify": {"userId": _USER, "anonymousId": "example-device", "traits": {"country": "DE"}},
    "POST /v1/alias": {"userId": _USER, "previousId": "example-device"},
    "POST /v1/delete": {"userId": "example-former-user"},
    "POST /v1/page": {"userId": _USER, "name": "Home"},
    "POST /v1/screen": {"userId": _USER, "name": "Home"},
    "POST /v1/group": {"userId": _USER, "groupId": "example-company"},
    "POST /items": {"item_id": _ITEM, **_ITEM_FIELDS},
    "PUT /items/{item_id}": _ITEM_FIELDS,
    "PATCH /items/{item_id}": {"blocked": False},
    "PUT /orders/{order_id}": {"user_id": _USER, "lines": [{"item_id": _ITEM, "quantity": 2, "value": 19}]},
    "PUT /users/{user_id}": {"attributes": {"country": "DE", "plan": "pro"}},
    "PATCH /users/{user_id}": {"attributes": {"plan": "free"}},
    "POST /users/{user_id}/merge": {"from_user_id": "example-visitor"},
    "PUT /open-users/{user_id}": {"days": 1},
    "PUT /placements/{name}": {"description": "An example", "options": {"k": 8}, "public": True},
    "POST /previews": {"options": {"strategy": "newest", "k": 4}, "user_id": _USER, "why": _ITEM},
    "PUT /experiments/{name}": {
        "placement": _PLACEMENT,
        "variants": [
            {"name": "old", "share": 0.5},
            {"name": "new", "share": 0.5, "options": {"strategy": "newest"}},
        ],
    },
    "POST /experiments/{name}/stop": {"adopt": "new"},
}
