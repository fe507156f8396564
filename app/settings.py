"""Every setting, read from `RATHER_*` variables."""

import json
import re
from contextlib import suppress
from typing import Annotated, Literal, Self

from loky import cpu_count
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    IPvAnyNetwork,
    SecretStr,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from app.domain.addresses import parse_address
from app.domain.events import EventType, Weight
from app.domain.money import Currency
from app.domain.values import describe
from app.domain.vocabulary import Vocabulary
from app.errors import InvalidError


def _refuse_other_than_a_host(text: str) -> str:
    if not re.fullmatch(r"(\*\.)?[a-z0-9][a-z0-9.-]*(:\d+)?", text):
        raise ValueError("must be host names, such as cdn.example.com or *.example.com, with no scheme or path")
    return text


def _as_origin(text: str) -> str:
    """As a browser states it: with no default port, no closing slash, and a name in ASCII."""
    if not (found := re.fullmatch(r"(https?)://([\w.-]+|\[[0-9a-f:]+\])(:\d+)?/?", text)):
        raise ValueError("must be origins, such as https://shop.example, with a scheme and no path or wildcard")
    scheme, host, port = found.groups("")
    return f"{scheme}://{host.encode('idna').decode()}{'' if port == _DEFAULT_PORTS[scheme] else port}"


_DEFAULT_PORTS = {"http": ":80", "https": ":443"}
_Host = Annotated[str, AfterValidator(_refuse_other_than_a_host)]
_Origin = Annotated[str, AfterValidator(_as_origin)]


def _json_object(example: str) -> BeforeValidator:
    """Parsed here and not by pydantic-settings, whose error does not carry the name of the setting."""

    def parse(value: object) -> object:
        with suppress(ValueError):
            value = json.loads(value) if isinstance(value, str) else value
        if not isinstance(value, dict):
            raise ValueError(f"must be a JSON object, such as {example}")
        return value

    return BeforeValidator(parse)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="RATHER_", env_ignore_empty=True, allow_inf_nan=False)

    database_url: SecretStr = SecretStr("sqlite:///rather.db")
    event_weights: Annotated[dict[EventType, Weight], NoDecode, _json_object('{"purchase": 4}')] = {}
    event_aliases: Annotated[dict[EventType, EventType], NoDecode, _json_object('{"hide": "dislike"}')] = {}
    catalogued_only: bool | None = None
    attribution_days: float = Field(7, gt=0, le=365)
    currency: Currency | None = None
    segment_traits: Annotated[frozenset[str], NoDecode] = frozenset()
    retention_days: float | None = Field(None, gt=0, le=100_000)

    catalogue_url: SecretStr | None = None
    catalogue_interval: float = Field(900, ge=1, le=1e9)
    text_model: str | None = None

    train_interval: float = Field(600, ge=0, le=1e9)
    lease_seconds: float = Field(20, ge=1, le=3600)
    model: Literal["auto", "bpr", "sequential"] = "auto"
    blend: bool = True
    factors: int | None = Field(None, ge=1, le=1024)
    epochs: int | None = Field(None, ge=1)
    learning_rate: float | None = Field(None, gt=0)
    regularization: float | None = Field(None, ge=0)
    sampler: Literal["uniform", "popular", "hard", "exposed"] | None = None
    propensity_weighting: bool = False
    seed: int = Field(0, ge=0, lt=2**63)
    threads: int = Field(default_factory=lambda: cpu_count(), ge=1, le=1024)  # It respects a container's quota.
    dask_address: str | None = None

    api_key: SecretStr | None = None
    admin_key: SecretStr | None = None
    merchandiser_key: SecretStr | None = None
    allow_no_key: bool = False
    allowed_hosts: Annotated[frozenset[str], NoDecode] = frozenset()
    image_hosts: Annotated[frozenset[_Host], NoDecode] = frozenset()
    banner: str | None = None
    client_timeout_seconds: int = Field(30, ge=1)
    keep_alive_seconds: int = Field(75, ge=1)  # Longer than the 60 that load balancers commonly keep a connection.
    history_cache_mb: float = Field(128, gt=0)
    log_format: Literal["text", "json"] = "text"

    storefront_origins: Annotated[frozenset[_Origin], NoDecode] = frozenset()
    storefront_secret: SecretStr | None = None
    shopify_secret: SecretStr | None = None
    woocommerce_secret: SecretStr | None = None
    storefront_rate: float = Field(600, ge=1)
    public_attributes: Annotated[frozenset[str], NoDecode] = frozenset()
    trusted_proxies: Annotated[tuple[IPvAnyNetwork, ...], NoDecode] = ()

    @field_validator("catalogue_url")
    @classmethod
    def _parse_address(cls, address: SecretStr | None) -> SecretStr | None:
        return address and SecretStr(parse_address(address.get_secret_value()))

    @field_validator("shopify_secret")
    @classmethod
    def _trim_what_was_pasted(cls, secret: SecretStr | None) -> SecretStr | None:
        """No key of Shopify's has a space or a quotation mark."""
        return secret and SecretStr(secret.get_secret_value().strip(" \t\n\"'“”"))

    @field_validator("storefront_secret", "shopify_secret", "woocommerce_secret")
    @classmethod
    def _refuse_placeholder(cls, secret: SecretStr | None) -> SecretStr | None:
        if secret and secret.get_secret_value().startswith("YOUR-"):
            raise ValueError("is still the guide's placeholder, with which anyone could sign. Put in your own")
        return secret

    @field_validator("event_aliases")
    @classmethod
    def _refuse_circles(cls, aliases: dict[str, str], info: ValidationInfo) -> dict[str, str]:
        Vocabulary(info.data.get("event_weights", {}), aliases)
        return aliases

    @field_validator("allowed_hosts", "image_hosts", "storefront_origins", "trusted_proxies", mode="before")
    @classmethod
    def _split_hosts(cls, hosts: object) -> object:
        return hosts.lower().replace(",", " ").split() if isinstance(hosts, str) else hosts

    @field_validator("segment_traits", "public_attributes", mode="before")
    @classmethod
    def _split_names(cls, names: object) -> object:
        return [name.strip() for name in names.split(",") if name.strip()] if isinstance(names, str) else names

    @property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.event_weights, self.event_aliases, self.currency)

    @property
    def has_keys(self) -> bool:
        return bool(self.api_key or self.admin_key or self.merchandiser_key)

    @classmethod
    def from_environment(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            name = f"RATHER_{str(error.errors()[0]['loc'][0]).upper()}"
            raise InvalidError(f"{name} is not valid. {describe(error, name)}") from None
