import copy
import logging
import socket
import time
import traceback
from email.utils import formatdate

import pytest
from chat_server import ChatServer, Response, completion, failure

from zonepilot.core.errors import RunError
from zonepilot.models.chat import (
    CallFailedError,
    ChatRequest,
    JsonSchema,
    Message,
    NumberList,
    PromptTooLongError,
    Usage,
)
from zonepilot.models.connection import MAX_BODY_BYTES
from zonepilot.models.portable import portable_schema
from zonepilot.models.server import DEFAULT_MAX_TOKENS, ServerModel
from zonepilot.models.settings import ChatSettings

GOOD = "Actions: [1, 2]"
KEY = "sk-test-0123456789"
LIST = NumberList(count=2, low=-100, high=100)
JSON = JsonSchema(
    name="answer",
    schema={
        "type": "object",
        "properties": {
            "reason": {"type": "string", "maxLength": 160},
            "actions": {"type": "array", "items": {"type": "integer", "minimum": -100}, "maxItems": 2},
        },
        "required": ["actions"],
    },
)
# 7,000 tokens at one a digit, and 5,000 where digits are grouped.
LONG_PROMPT = "-12.34, " * 1000


def model_at(server, kind="openai", **settings):
    return ServerModel(kind, "m", server.url, ChatSettings(**settings))


def ask(model, shape=LIST, prompt="Choose.", **request):
    messages = (Message(role="system", content="Be brief."), Message(role="user", content=prompt))
    return model.complete(ChatRequest(messages=messages, shape=shape, **request))


def reply_to(response, kind="openai", **settings):
    with ChatServer([response]) as server:
        return ask(model_at(server, kind, **settings))


def having_read(tokens):
    return completion(GOOD, usage={"prompt_tokens": tokens, "completion_tokens": 5})


class TestRequests:
    def test_by_default_only_the_messages_in_order_and_one_cap_are_sent(self):
        with ChatServer([GOOD]) as server:
            model = model_at(server)
            model.prepare()
            assert server.requests == []
            assert ask(model, seed=3, draft=GOOD).text == GOOD
        assert server.requests[0].path == "/v1/chat/completions"
        assert server.requests[0].body == {
            "model": "m",
            "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Choose."}],
            "max_completion_tokens": DEFAULT_MAX_TOKENS,
        }

    @pytest.mark.parametrize(
        ("kind", "settings", "sent"),
        [
            ("ollama", {"max_tokens": 50}, {"max_tokens": 50, "temperature": 0}),
            ("ollama", {"max_tokens": 50, "temperature": 0.7}, {"max_tokens": 50, "temperature": 0.7}),
            (
                "openai",
                {"max_tokens": 50, "temperature": 0, "reasoning_effort": "low"},
                {"max_completion_tokens": 50, "temperature": 0, "reasoning_effort": "low"},
            ),
        ],
    )
    def test_settings_are_sent_under_the_servers_names(self, kind, settings, sent):
        with ChatServer([GOOD]) as server:
            ask(model_at(server, kind, **settings))
        body = server.requests[0].body
        assert {field: body[field] for field in body.keys() - {"model", "messages"}} == sent

    def test_a_schema_is_sent_strict_and_without_bounds(self):
        original = copy.deepcopy(JSON.schema)
        with ChatServer([GOOD]) as server:
            ask(model_at(server), JSON)
        schema = {
            "type": "object",
            "properties": {
                "reason": {"type": "string"},
                "actions": {"type": "array", "items": {"type": "integer"}},
            },
            "required": ["reason", "actions"],
            "additionalProperties": False,
        }
        assert server.requests[0].body["response_format"] == {
            "type": "json_schema",
            "json_schema": {"name": "answer", "strict": True, "schema": schema},
        }
        assert JSON.schema == original

    def test_a_property_named_like_a_bound_is_kept(self):
        schema = {"properties": {"minimum": {"anyOf": [{"type": "number", "maximum": 1}]}}}
        assert portable_schema(schema)["properties"] == {"minimum": {"anyOf": [{"type": "number"}]}}

    @pytest.mark.parametrize(
        "refusal",
        [
            failure(400, "Request contains an invalid argument."),
            Response({"detail": [{"msg": "Extra inputs are not permitted"}]}, 422),
            failure(500, "Unsupported response_format"),
        ],
    )
    def test_a_refused_response_format_is_left_out_from_then_on(self, refusal):
        with ChatServer(lambda request: refusal if "response_format" in request.body else GOOD) as server:
            model = model_at(server)
            assert [ask(model, JSON).text, ask(model, JSON).text] == [GOOD, GOOD]
        assert ["response_format" in request.body for request in server.requests] == [True, False, False]

    def test_response_format_is_kept_when_it_was_not_the_cause(self):
        with ChatServer([failure(400), failure(400, "Unsupported temperature"), GOOD]) as server:
            model = model_at(server)
            with pytest.raises(RunError, match="Unsupported temperature"):
                ask(model, JSON)
            ask(model, JSON)
        assert "response_format" in server.requests[-1].body

    def test_our_own_cap_gives_way_and_the_users_does_not(self):
        refusal = failure(
            400, "'max_completion_tokens' is too large. The maximum context length is 4096 tokens"
        )
        with ChatServer(
            lambda request: refusal if "max_completion_tokens" in request.body else GOOD
        ) as server:
            assert ask(model_at(server)).text == GOOD
            with pytest.raises(PromptTooLongError, match="too large"):
                ask(model_at(server, max_tokens=5000))


class TestKeys:
    @pytest.mark.parametrize("kind", ["openai", "ollama"])
    @pytest.mark.parametrize(("variable", "sent"), [(None, None), ("MY_KEY", f"Bearer {KEY}")])
    def test_a_server_gets_only_the_key_named_for_it(self, monkeypatch, kind, variable, sent):
        for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
            monkeypatch.setenv(name, "ambient")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "x-token: ambient\nauthorization: Bearer ambient")
        monkeypatch.setenv("MY_KEY", f"{KEY}\n")
        with ChatServer([GOOD]) as server, ChatServer([GOOD]) as other:
            monkeypatch.setenv("OPENAI_BASE_URL", other.url)
            ask(model_at(server, kind, api_key_env=variable))
        assert server.requests[0].headers.get("authorization") == sent
        assert "ambient" not in str(server.requests[0].headers)
        assert other.requests == []

    def test_a_redirect_is_not_followed(self):
        with ChatServer([GOOD]) as other, pytest.raises(RunError, match="redirected"):
            reply_to(Response(status=307, headers={"location": f"{other.url}/chat/completions"}))
        assert other.requests == []

    @pytest.mark.parametrize("status", [200, 400, 401, 500])
    @pytest.mark.parametrize("padding", [0, 280])
    def test_an_echoed_key_reaches_no_message_or_log(self, monkeypatch, caplog, status, padding):
        monkeypatch.setenv("MY_KEY", KEY)
        caplog.set_level(logging.DEBUG)
        with pytest.raises((RunError, CallFailedError)) as raised:
            reply_to(failure(status, f"{'x' * padding} Bad: {KEY}"), api_key_env="MY_KEY", retries=0)
        assert "[key]" in str(raised.value)
        assert KEY[:7] not in "".join(traceback.format_exception(raised.value)) + caplog.text

    def test_an_echoed_key_reaches_no_reply(self, monkeypatch):
        monkeypatch.setenv("MY_KEY", KEY)
        assert KEY not in repr(reply_to(completion(KEY, model=KEY, finish_reason=KEY), api_key_env="MY_KEY"))

    def test_a_placeholder_key_leaves_the_reply_alone(self, monkeypatch):
        monkeypatch.setenv("MY_KEY", "1")
        assert reply_to(GOOD, api_key_env="MY_KEY").text == GOOD


class TestReplies:
    @pytest.mark.parametrize(
        ("response", "text", "finish_reason"),
        [
            (completion(None, reasoning=GOOD), "", "stop"),
            (completion(None, reasoning_content=GOOD, finish_reason="length"), "", "length"),
            (
                completion([{"type": "thinking", "text": "[3, 4]"}, {"type": "text", "text": GOOD}]),
                GOOD,
                "stop",
            ),
            (completion(None, refusal="I will not."), "I will not.", "refusal"),
            (completion(GOOD, finish_reason="MAX_TOKENS"), GOOD, "length"),
            (completion(GOOD, finish_reason="eos"), GOOD, "eos"),
            (completion(GOOD, finish_reason=None), GOOD, "stop"),
            (completion("half \ud83d"), "half ?", "stop"),
        ],
    )
    def test_the_text_is_the_answer_alone(self, response, text, finish_reason):
        reply = reply_to(response)
        assert (reply.text, reply.finish_reason, reply.model) == (text, finish_reason, "scripted")

    @pytest.mark.parametrize(
        "response",
        [
            Response({"choices": None, "error": {"message": "Upstream failed"}}),
            Response({"choices": []}),
            Response({"choices": [{"message": None}]}),
            Response([1]),
            Response(b""),
            Response(b'{"choices": [{"mess'),
            Response(b"\xff\xfe"),
            Response(b"[" * 100_000),
            Response(b" " * (MAX_BODY_BYTES + 1)),
            Response(b"not gzip", headers={"content-encoding": "gzip"}),
            Response(b"<html>\n\x1b[2J" + b"Sign in\n" * 1000, headers={"content-type": "text/html"}),
            completion(GOOD, finish_reason="error"),
            failure(400, "Filtered", code="content_filter"),
        ],
    )
    def test_junk_fails_the_call_with_one_short_line(self, response):
        with pytest.raises(CallFailedError) as raised:
            reply_to(response, retries=0)
        assert str(raised.value).isprintable()
        assert len(str(raised.value)) < 450

    def test_usage_is_read_and_priced_by_the_users_prices(self):
        usage = {
            "prompt_tokens": 1000,
            "completion_tokens": 100,
            "total_tokens": 1100,
            "prompt_tokens_details": {"cached_tokens": 400},
            "completion_tokens_details": {"reasoning_tokens": 60},
        }
        reply = reply_to(
            completion(GOOD, usage=usage), prompt_usd_per_million=2, completion_usd_per_million=10
        )
        assert reply.usage == Usage(
            prompt_tokens=1000, completion_tokens=100, cached_tokens=400, reasoning_tokens=60, cost_usd=0.003
        )

    def test_reasoning_that_shows_only_in_the_total_is_counted(self):
        usage = {"prompt_tokens": 1000, "completion_tokens": 20, "total_tokens": 1500}
        assert reply_to(completion(GOOD, usage=usage)).usage.completion_tokens == 500

    @pytest.mark.parametrize("usage", [None, "none", {"prompt_tokens": "many", "completion_tokens": -1}])
    def test_absent_usage_is_unknown_not_zero(self, usage):
        reply = reply_to(
            completion(GOOD, usage=usage), prompt_usd_per_million=2, completion_usd_per_million=10
        )
        assert reply.usage == Usage()

    def test_an_unknown_server_has_no_cost_and_ollama_is_free(self):
        assert reply_to(completion(GOOD, model="gpt-4o-mini")).usage.cost_usd is None
        assert reply_to(completion(GOOD, usage=None), "ollama").usage.cost_usd == 0.0


class TestFailures:
    @pytest.mark.parametrize(
        "busy",
        [
            *(failure(status) for status in (408, 409, 429, 500, 502, 503, 529)),
            failure(200, code=502),
            failure(503, headers={"retry-after": "soon"}),
            failure(429, headers={"retry-after-ms": "1", "retry-after": "3600"}),
            Response(fault="drop"),
        ],
    )
    def test_a_busy_server_is_asked_again(self, busy):
        with ChatServer([busy, GOOD]) as server:
            assert ask(model_at(server)).text == GOOD
        assert len(server.requests) == 2

    def test_retries_are_bounded(self):
        daily_quota = [{"error": {"code": 429, "message": "Daily limit", "status": "RESOURCE_EXHAUSTED"}}]
        with (
            ChatServer([Response(daily_quota, 429, {"retry-after": "0"})]) as server,
            pytest.raises(CallFailedError, match="HTTP 429: Daily limit; tries: 3"),
        ):
            ask(model_at(server, retries=2))
        assert len(server.requests) == 3

    @pytest.mark.parametrize(
        "headers",
        [
            {"retry-after": "3600"},
            {"retry-after-ms": "3600000"},
            {"retry-after": formatdate(time.time() + 86400, usegmt=True)},
        ],
    )
    def test_the_server_is_not_asked_before_the_time_it_named(self, headers):
        with (
            ChatServer([failure(429, headers=headers), GOOD]) as server,
            pytest.raises(CallFailedError, match=r"would pass chat\.timeout_s"),
        ):
            ask(model_at(server))
        assert len(server.requests) == 1

    @pytest.mark.parametrize(
        ("response", "message"),
        [
            (failure(401), r"wants a key.*chat\.api_key_env"),
            (failure(403), "wants a key"),
            (Response([{"error": {"message": "API key not valid."}}], 400), "wants a key.*API key not valid"),
            (failure(404), "did not find m"),
            (failure(429, type="insufficient_quota"), "quota is spent"),
            (failure(429, code="insufficient_quota"), "quota is spent"),
            (failure(200, code="insufficient_quota"), "quota is spent"),
            (failure(402), "quota is spent"),
            (failure(400, "Your credit balance is too low"), "quota is spent"),
            (failure(400, "Unsupported value: 'temperature'"), "refused the request.*temperature"),
        ],
    )
    def test_a_lasting_failure_stops_the_run_at_once(self, response, message):
        with ChatServer([response, GOOD]) as server, pytest.raises(RunError, match=message):
            ask(model_at(server))
        assert len(server.requests) == 1

    def test_a_stop_names_the_fix(self, monkeypatch):
        monkeypatch.setenv("MY_KEY", KEY)
        with pytest.raises(RunError, match="Check MY_KEY"):
            reply_to(failure(401), api_key_env="MY_KEY")
        with pytest.raises(RunError, match="ollama pull m"):
            reply_to(Response({"error": "model not found"}, 404), "ollama")

    @pytest.mark.parametrize("fault", ["hang", "drip"])
    @pytest.mark.parametrize("status", [200, 500])
    def test_the_requests_timeout_ends_a_call_that_never_would(self, fault, status):
        with (
            ChatServer([Response(status=status, fault=fault)]) as server,
            pytest.raises(CallFailedError, match="no reply in time"),
        ):
            ask(model_at(server, timeout_s=3600), timeout_s=0.2)

    def test_the_setting_is_the_timeout_when_the_request_has_none(self):
        with pytest.raises(CallFailedError, match="no reply in time"):
            reply_to(Response(fault="hang"), timeout_s=0.2)

    def test_a_server_that_is_down_fails_the_call(self):
        with socket.socket() as unanswered:
            unanswered.bind(("127.0.0.1", 0))
            url = f"http://127.0.0.1:{unanswered.getsockname()[1]}/v1"
            with pytest.raises(CallFailedError, match=r"127\.0\.0\.1.*gave no answer"):
                ask(ServerModel("openai", "m", url, ChatSettings(retries=0, timeout_s=5)))


class TestLongPrompts:
    @pytest.mark.parametrize(
        ("response", "context_tokens"),
        [
            (failure(400, "This model's maximum context length is 4096 tokens. You sent 5000."), 4096),
            (failure(400, "prompt is too long: 5000 tokens > 4096 maximum"), 4096),
            (
                failure(
                    400, "The input token count (5000) exceeds the maximum number of tokens allowed (4096)."
                ),
                4096,
            ),
            (failure(500, "Too much", type="exceed_context_size_error", n_ctx=4096), 4096),
            (
                Response(
                    {"detail": "The prompt has 5000 tokens, but the model takes at most 4096, in all"}, 400
                ),
                4096,
            ),
            (failure(400, "Too much", code="context_length_exceeded"), None),
            (Response(b"Too large", 413), None),
        ],
    )
    def test_a_refusal_for_length_teaches_the_context_size(self, response, context_tokens):
        with ChatServer([response]) as server:
            model = model_at(server)
            with pytest.raises(PromptTooLongError):
                ask(model, JSON)
        assert model.context_tokens == context_tokens
        assert len(server.requests) == 1

    @pytest.mark.parametrize(("read", "context_tokens"), [(2050, 4096), (3458, 6912)])
    def test_a_prompt_that_ollama_cut_is_refused(self, read, context_tokens):
        with ChatServer([having_read(read)]) as server:
            model = model_at(server, "ollama")
            with pytest.raises(PromptTooLongError, match="OLLAMA_CONTEXT_LENGTH") as raised:
                ask(model, prompt=LONG_PROMPT)
        assert raised.value.usage == Usage(prompt_tokens=read, completion_tokens=5, cost_usd=0.0)
        assert model.context_tokens == context_tokens

    def test_an_ollama_that_cuts_to_its_whole_context_shows_it_the_second_time(self):
        with ChatServer([having_read(2048)]) as server:
            model = model_at(server, "ollama")
            for prompt in (LONG_PROMPT, LONG_PROMPT[:3600]):
                with pytest.raises(PromptTooLongError):
                    ask(model, prompt=prompt)
        assert model.context_tokens == 2048

    def test_a_dropped_turn_teaches_no_context_size(self):
        turns = (("user", LONG_PROMPT), ("assistant", "No."), ("user", "Try again."))
        messages = tuple(Message(role=role, content=content) for role, content in turns)
        with ChatServer([having_read(30)]) as server:
            model = model_at(server, "ollama")
            with pytest.raises(PromptTooLongError):
                model.complete(ChatRequest(messages=messages, shape=LIST))
        assert model.context_tokens is None

    @pytest.mark.parametrize(("kind", "read"), [("ollama", 5000), ("ollama", 0), ("openai", 100)])
    def test_a_thrifty_tokenizer_or_another_server_raises_no_alarm(self, kind, read):
        with ChatServer([having_read(read)]) as server:
            assert ask(model_at(server, kind), prompt=LONG_PROMPT).text == GOOD
