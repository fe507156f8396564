"""What a caller can say about a user."""

from typing import Any

from app.domain.values import Attributes, Strict, UserId, merge_attributes


class UserFields(Strict):
    """A user's fields. In a merge, an omitted field or attribute stays as it is, and null removes it."""

    user_id: UserId | None = None
    attributes: Attributes | None = None
    """Facts that many users share, such as a country or a plan."""


class UserPatch(UserFields):
    """The fields to merge into one user, who is created if they are new."""

    user_id: UserId

    def merged_into(self, attributes: dict[str, Any]) -> dict[str, Any]:
        if self.attributes is not None:
            return merge_attributes(attributes, self.attributes, self.user_id)
        return {} if "attributes" in self.model_fields_set else attributes
