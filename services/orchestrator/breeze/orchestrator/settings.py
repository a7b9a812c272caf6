"""The orchestrator's settings."""

from pathlib import Path
from typing import Literal, Self

from pydantic import AliasChoices, Field, IPvAnyNetwork, model_validator

from breeze.common.roles import Role
from breeze.common.settings import (
    Address,
    CommaList,
    Key,
    LowerCase,
    ServiceSettings,
    Settings,
    Url,
)
from breeze.orchestrator.endpoint import Endpoint

# What `breeze up` imports where the Ollama library cannot be reached.
STARTER_MODEL = "smollm2-360m-instruct:latest"


def full_name(model: str) -> str:
    """Ollama adds `:latest` to an untagged name, and ignores case."""
    return (model if ":" in model.rpartition("/")[2] else f"{model}:latest").lower()


class ModelSettings(Settings):
    ollama_base_url: Url = Field("http://localhost:11434/v1", repr=False)
    model_server_api_key: Key | None = Field(None, repr=False)
    model_context_length: int | None = Field(None, ge=512)
    # Ollama's own setting, which it tells no client.
    ollama_num_parallel: int | None = None
    model_default: str = "phi4-mini:3.8b"
    model_thinking: str = "qwen3:8b"
    model_evidence: str = "qwen2.5:7b"
    # The second name is the FastAPI backend's.
    model_genui: str = Field(
        "qwen3-vl:8b-instruct", validation_alias=AliasChoices("model_genui", "ui_model_name")
    )
    model_vision: str = "qwen3-vl:8b-instruct"
    model_acquire: str = "qwen2.5:7b"
    model_summarize: str = "phi4-mini:3.8b"
    model_embed: str | None = None
    allowed_models: CommaList[str] = []
    ui_model_base_url: Url | None = Field(None, repr=False)
    ui_model_api_key: Key | None = Field(None, repr=False)
    ui_model_context_length: int = Field(8192, ge=2048)

    @property
    def server(self) -> Endpoint:
        return Endpoint.parse(self.ollama_base_url, self.model_server_api_key).versioned()

    def named_for(self, role: Role) -> str | None:
        """The role's model, if the operator has set it."""
        return self.models[role] if role.setting.lower() in self.model_fields_set else None

    @property
    def models(self) -> dict[Role, str]:
        return {role: getattr(self, role.setting.lower()) for role in Role}


class OrchestratorSettings(ServiceSettings, ModelSettings):
    orchestrator_listen: Address = "127.0.0.1:50051"
    store_target: Address = "127.0.0.1:50052"
    acquire_max_tokens: int = Field(256, ge=1)
    mcp_config: Path | None = None
    max_tool_steps: int = Field(4, ge=1)
    tool_timeout_seconds: float = Field(30, gt=0, allow_inf_nan=False)
    max_reading_steps: int = Field(8, ge=1, le=100)
    max_reply_tokens: int = Field(8192, ge=1)
    max_concurrent_turns: int | None = Field(None, ge=1)
    max_queued_turns: int = Field(64, ge=0)
    system_prompt: str = ""
    default_genui: LowerCase[Literal["auto", "on", "off"]] = "auto"
    read_ahead: bool = True

    tavily_api_key: str | None = Field(None, repr=False)
    tavily_base_url: Url = "https://api.tavily.com"
    searxng_url: Url | None = None
    search_providers: CommaList[LowerCase[Literal["tavily", "searxng", "ddgs"]]] = []
    search_read_pages: int = Field(3, ge=0, le=5)
    fetch_allowed_networks: CommaList[IPvAnyNetwork] = []
    web_proxy: Url | None = Field(None, repr=False)
    web_proxy_bypass: CommaList[LowerCase[str]] = []

    langfuse_public_key: str | None = None
    langfuse_secret_key: str | None = Field(None, repr=False)
    langfuse_base_url: Url | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        langfuse = (self.langfuse_public_key, self.langfuse_secret_key, self.langfuse_base_url)
        if any(langfuse[:2]) and not all(langfuse):
            raise ValueError(
                "LANGFUSE_PUBLIC_KEY, LANGFUSE_SECRET_KEY and LANGFUSE_BASE_URL go together"
            )
        for provider, setting in (("tavily", "TAVILY_API_KEY"), ("searxng", "SEARXNG_URL")):
            if provider in self.search_providers and not getattr(self, setting.lower()):
                raise ValueError(f"SEARCH_PROVIDERS names {provider}, so {setting} must be set")
        return self
