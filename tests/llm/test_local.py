import json
import re
from dataclasses import replace

import llguidance.hf
import pytest
import torch
import transformers
from llguidance import LLMatcher

from zonepilot import ChatRequest, JsonSchema, Message, NumberList
from zonepilot.agents.language.parser import parse_reply
from zonepilot.core.errors import InputError
from zonepilot.llm.decoding import rest_of_draft
from zonepilot.llm.grammar import grammar
from zonepilot.llm.local import LocalModel
from zonepilot.llm.settings import ChatSettings

pytestmark = pytest.mark.slow

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
SHAPE = NumberList(count=3, low=-100, high=100)
FLOAT32 = ChatSettings(dtype="float32", device="cpu")


def asking(example, shape=SHAPE):
    turns = [("system", "Repeat your answer."), ("user", "Go."), ("assistant", example), ("user", "Go.")]
    return ChatRequest(messages=tuple(Message(role=role, content=text) for role, text in turns), shape=shape)


@pytest.fixture(scope="module")
def model():
    return LocalModel(NAME, FLOAT32)


@pytest.fixture(scope="module")
def vocabulary(model):
    return llguidance.hf.from_tokenizer(model._tokenizer)


def plain_generate(model, vocabulary, request):
    """One token a pass, with no cache kept and nothing skipped."""
    prompt = model._tokens(request.messages)

    def allowed(_, ids):
        matcher = LLMatcher(vocabulary, grammar(request.shape))
        matcher.consume_tokens(ids[len(prompt) :].tolist())
        return [token for token, bias in enumerate(matcher.compute_logit_bias()) if bias]

    output = model._decoder._model.generate(
        torch.tensor([prompt]),
        prefix_allowed_tokens_fn=allowed,
        max_new_tokens=60,
        do_sample=False,
        eos_token_id=vocabulary.eos_token,
    )
    return model._tokenizer.decode(output[0, len(prompt) :], skip_special_tokens=True)


def test_the_answer_is_the_models_own_whatever_the_draft(model, vocabulary):
    request = asking(example := "Actions: [-12, 7, 100]")
    assert plain_generate(model, vocabulary, request) == example
    for draft in (
        None,
        example,
        "Actions: [1, 2, 3]",
        "Actions: [-1, -77, 10]",
        "Actions: [-12]",
        "nonsense",
    ):
        assert model.complete(replace(request, draft=draft)).text == example


def test_the_shape_holds_when_the_model_wants_something_else(model):
    shape = NumberList(count=5, low=0, high=20)
    reply = model.complete(asking("Actions: [-300, 999]", shape))
    assert len(parse_reply(reply, shape).values) == 5
    assert (reply.finish_reason, reply.usage.cost_usd) == ("stop", 0)
    assert reply.usage.prompt_tokens == model.count_tokens(asking("Actions: [-300, 999]").messages)


def test_a_json_schema_is_enforced(model):
    actions = {
        "type": "array",
        "items": {"type": "integer", "minimum": 3, "maximum": 9},
        "minItems": 2,
        "maxItems": 2,
    }
    properties = {"reason": {"type": "string", "maxLength": 20}, "actions": actions}
    schema = {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
    answer = json.loads(model.complete(asking("Hello", JsonSchema(name="decision", schema=schema))).text)
    assert len(answer["reason"]) <= 20
    assert [3 <= value <= 9 for value in answer["actions"]] == [True, True]


@pytest.mark.parametrize(
    ("low", "high", "decimals"), [(-100, 100, 0), (0, 100, 1), (-100, 0, 1), (-100, 100, 2)]
)
def test_the_grammar_takes_the_numbers_in_range_and_no_others(vocabulary, low, high, decimals):
    matcher = LLMatcher(vocabulary, grammar(NumberList(count=1, low=low, high=high, decimals=decimals)))
    for text in [
        "-101",
        "-100.1",
        "-100.0",
        "-100",
        "-99.9",
        "-1",
        "-0.5",
        "0",
        "0.0",
        "0.25",
        "0.5",
        "7",
        "100",
        "100.1",
        "101",
    ]:
        tokens = vocabulary.tokenize_str(f"Actions: [{text}]")
        fits = low <= float(text) <= high and len(text.partition(".")[2]) <= decimals
        assert (matcher.validate_tokens(tokens) == len(tokens)) == fits, text


@pytest.mark.parametrize(
    ("written", "rest"),
    [
        ("A:", " [12, -3, 4]"),
        ("A: [1", "2, -3, 4]"),
        ("A: [9", ", -3, 4]"),
        ("A: [-", "12, -3, 4]"),
        ("A: [9, 1, 7", "]"),
    ],
)
def test_a_draft_is_taken_up_again_after_a_difference(written, rest):
    assert rest_of_draft("A: [12, -3, 4]", written) == rest


NO_SYSTEM_ROLE = (
    "{% for m in messages %}{% if m.role == 'system' %}{{ raise_exception('no system role') }}{% endif %}"
    "{{ m.role }}: {{ m.content }}\n{% endfor %}assistant: "
)
DROPS_SYSTEM_ROLE = (
    "{% for m in messages if m.role != 'system' %}{{ m.role }}: {{ m.content }}\n{% endfor %}assistant: "
)
TINY = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
}


def save_tiny(folder, config, chat_template=NO_SYSTEM_ROLE):
    """Random weights, which know nothing of the format."""
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer = transformers.AutoTokenizer.from_pretrained(NAME)
    tokenizer.chat_template = chat_template
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.mark.parametrize(
    "config",
    [
        transformers.Qwen2Config(vocab_size=49_200, **TINY),
        transformers.MistralConfig(vocab_size=49_152, sliding_window=8, **TINY),
        transformers.Lfm2Config(vocab_size=49_152, layer_types=["conv", "full_attention"], **TINY),
        transformers.GPT2Config(vocab_size=49_152, n_embd=32, n_layer=1, n_head=2),
    ],
    ids=["padded vocabulary", "sliding window", "convolution", "gpt2"],
)
def test_a_folder_of_another_architecture_gives_its_own_valid_answer(tmp_path, vocabulary, config):
    model = LocalModel(save_tiny(tmp_path, config), FLOAT32)
    request = replace(asking("Hello"), draft="Actions: [1, 2, 3]")
    reply = model.complete(request)
    assert len(parse_reply(reply, SHAPE).values) == 3
    assert reply.text == plain_generate(model, vocabulary, request)
    assert re.fullmatch("[0-9a-f]{64}", model.version)


@pytest.mark.parametrize("template", [NO_SYSTEM_ROLE, DROPS_SYSTEM_ROLE], ids=["refuses", "drops"])
def test_the_system_message_reaches_a_model_with_no_such_role(tmp_path, template):
    model = LocalModel(
        save_tiny(tmp_path, transformers.LlamaConfig(vocab_size=49_152, **TINY), template), FLOAT32
    )
    apart = [Message(role="system", content="Keep warm."), Message(role="user", content="Go.")]
    assert model.count_tokens(apart) == model.count_tokens(
        [Message(role="user", content="Keep warm.\n\nGo.")]
    )


def test_sampling_follows_the_seed_and_the_cap_and_deadline_hold(tmp_path):
    folder = save_tiny(tmp_path, transformers.LlamaConfig(vocab_size=49_152, **TINY))
    model = LocalModel(folder, ChatSettings(temperature=1))
    first, other, again = (model.complete(replace(asking("Hello"), seed=seed)).text for seed in (0, 1, 0))
    assert first == again != other
    with pytest.raises(OSError, match="ran out of time"):
        model.complete(replace(asking("Hello"), timeout_s=1e-9))
    capped = LocalModel(folder, ChatSettings(max_tokens=4)).complete(asking("Hello"))
    assert (capped.finish_reason, capped.usage.completion_tokens) == ("length", 4)


def test_what_is_no_chat_model_is_refused(tmp_path):
    with pytest.raises(InputError, match="Cannot load"):
        LocalModel(str(tmp_path), FLOAT32)
    with pytest.raises(InputError, match="not a chat model"):
        LocalModel(save_tiny(tmp_path, transformers.LlamaConfig(vocab_size=49_152, **TINY), None), FLOAT32)


def test_with_no_shape_the_reply_is_free_text_that_ends(model):
    reply = model.complete(replace(asking("Yes, it is warm.", shape=None), max_tokens=40))
    assert (reply.finish_reason, bool(re.match(r"[A-Z][a-z]", reply.text))) == ("stop", True)
