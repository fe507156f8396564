"""What one process keeps for the storefront."""

from app.api.http.load import MAX_IN_FLIGHT
from app.api.service import Service
from app.api.storefront.addresses import Proxies, Rates, Votes
from app.api.storefront.cards import Cards
from app.api.storefront.shopper import Credentials, Shopper
from app.errors import ForbiddenError
from app.queues import Batcher
from app.store.events import keys
from app.store.sql.tables import users

_WRONG_LOGIN = (
    "The latest login from the shop's pages had a wrong signature, so that customer got a guest's shelves."
    " The pages must sign with exactly the secret in RATHER_STOREFRONT_SECRET."
)


class Storefront:
    def __init__(self, service: Service) -> None:
        settings = service.settings
        self.origins = settings.storefront_origins
        self.proxies, self.rates = Proxies(settings.trusted_proxies), Rates(settings.storefront_rate)
        self.votes, self.cards = Votes(), Cards(service)
        self._secret, self._refusals = settings.storefront_secret, service.refusals
        self._database, self._lookups = service.database, Batcher(self._find, MAX_IN_FLIGHT, MAX_IN_FLIGHT)

    def shopper(self, credentials: Credentials) -> Shopper:
        """A refused login still gets shelves, a guest's, so nothing but a warning shows the shop its mistake."""
        try:
            shopper = credentials.shopper(self._secret)
        except ForbiddenError:
            self._refusals["login"] = _WRONG_LOGIN
            raise
        if shopper.account:
            self._refusals.pop("login", None)
        return shopper

    async def merges_for(self, shopper: Shopper) -> list[tuple[str, str]]:
        """Every page repeats the login, so it is written only while the visitor has something to hand over.

        It covers only the visitor's past: the next guest at that browser is somebody else.
        """
        visitor, account = shopper
        return [(visitor, account)] if visitor and account and await self._lookups.ask(visitor) else []

    async def _find(self, user_ids: list[str]) -> list[bool]:
        found = await self._database.read(keys.find, users, set(user_ids))
        return [user_id in found for user_id in user_ids]
