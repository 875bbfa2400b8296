from typing import Literal

from pydantic import Field

from zonepilot.core.section import Section

DEFAULT_MODEL = "hf:HuggingFaceTB/SmolLM2-135M-Instruct"


class ChatSettings(Section):
    """How the model is asked. What is unset is left to the model or its server."""

    temperature: float | None = Field(None, ge=0, le=2)
    """Sampling temperature. Unset, `hf:` and `ollama:` use 0, and other servers their own default."""
    reasoning_effort: str | None = None
    """Passed to a server as it is, such as `low`."""
    max_tokens: int | None = Field(None, ge=1)
    """The cap on a reply, reasoning included."""
    context_tokens: int | None = Field(None, ge=64)
    """The model's context size, where the back end cannot know it."""
    timeout_s: float = Field(120, gt=0)
    """The longest wait for one reply."""
    retries: int = Field(4, ge=0, le=20)
    """Further tries after a busy or unreachable server."""
    api_key_env: str | None = None
    """The name of the environment variable that holds the server's key."""
    prompt_usd_per_million: float | None = Field(None, ge=0)
    """The price of prompt tokens, for a model that the price table lacks."""
    completion_usd_per_million: float | None = Field(None, ge=0)
    """The price of completion tokens, likewise."""
    device: str | None = None
    """The PyTorch device for `hf:`. Unset, a GPU where there is one."""
    dtype: Literal["float32", "bfloat16", "float16"] | None = None
    """The precision for `hf:`. Unset, bfloat16 on hardware that has it, else float32."""


class ModelSettings(Section):
    model: str = DEFAULT_MODEL
    """`hf:NAME`, `hf:FOLDER`, `openai:NAME`, `ollama:NAME` or `manual`."""
    base_url: str | None = None
    """The server's address, for `openai:` and `ollama:`."""
    max_cost: float | None = Field(None, ge=0)
    """Stop before the model's cost passes this many US dollars."""
    chat: ChatSettings = ChatSettings()
