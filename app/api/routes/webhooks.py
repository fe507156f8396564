"""Shopify's and WooCommerce's webhooks."""

from fastapi import Request
from pydantic import SecretStr
from typing_extensions import TypedDict

from app.api.http.caller import Role, allow
from app.api.http.routing import RawBody, Service, new_router
from app.errors import NotFoundError, UnauthorizedError
from app.ingest import webhooks
from app.ingest.webhooks.payloads import Platform, is_signed
from app.ingest.webhooks.shopify import SHOPIFY
from app.ingest.webhooks.woocommerce import PING, WOOCOMMERCE, signing_key
from app.store.items import catalogue

router = new_router("Webhooks")


class WebhookReceipt(TypedDict):
    ignored: dict[str, str]
    """Why the delivery was of no use, if it was not."""


# A platform drops a webhook that keeps failing, and follows no redirect, so a pasted final slash must do no harm.
@router.post("/webhooks/shopify")
@router.post("/webhooks/shopify/", include_in_schema=False)
@allow(Role.ANYONE)
async def receive_from_shopify(body: RawBody, service: Service, request: Request) -> WebhookReceipt:
    """Take a delivery that is signed with RATHER_SHOPIFY_SECRET. It is stored before the answer, and safe to repeat."""
    secret = _secret(SHOPIFY, service.settings.shopify_secret, service, request)
    return await _receive(SHOPIFY, secret, body, service, request)


@router.post("/webhooks/woocommerce")
@router.post("/webhooks/woocommerce/", include_in_schema=False)
@allow(Role.ANYONE)
async def receive_from_woocommerce(body: RawBody, service: Service, request: Request) -> WebhookReceipt:
    """Take a delivery that is signed with RATHER_WOOCOMMERCE_SECRET. It is stored before the answer."""
    secret = _secret(WOOCOMMERCE, service.settings.woocommerce_secret, service, request)
    if PING.fullmatch(body):
        return {"ignored": {}}
    return await _receive(WOOCOMMERCE, signing_key(secret), body, service, request)


def _secret(platform: Platform, secret: SecretStr | None, service: Service, request: Request) -> str:
    if secret:
        return secret.get_secret_value()
    cure = f"Set RATHER_{platform.name.upper()}_SECRET to take {platform.name}'s webhooks."
    if platform.signature_header in request.headers:
        service.refusals[platform.name] = f"A webhook was refused. {cure}"
    raise NotFoundError(cure)


async def _receive(platform: Platform, secret: str, body: bytes, service: Service, request: Request) -> WebhookReceipt:
    if not is_signed(body, signature := request.headers.get(platform.signature_header, ""), secret):
        cure = f"Set RATHER_{platform.name.upper()}_SECRET to the secret that {platform.name} signs with."
        if signature:  # Anyone can send this, so it is kept only in memory, and in our own words.
            service.refusals[platform.name] = f"The latest webhook from {platform.name} had a wrong signature. {cure}"
        raise UnauthorizedError(f"{platform.signature_header}: does not match. {cure}")
    service.refusals.pop(platform.name, None)
    topic, payload = request.headers.get(platform.topic_header, "(no topic)"), webhooks.parse(body)
    rivals = platform.rival_ids(payload)
    catalogued = await service.database.read(catalogue.catalogued_among, rivals) if rivals else ()
    change = webhooks.translate(platform, topic, payload, catalogued)
    return {"ignored": change.unused(await service.apply(change))}
