"""The passages of a site's documents that answer a question, by their words and perhaps their sense."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from zonepilot.core.arrays import Floats
from zonepilot.io.documents import document_paths
from zonepilot.notes.passages import Passage, passages_of

Embed = Callable[[Sequence[str]], Floats]
_COMMON = re.compile(
    "a|about|an|and|any|are|as|at|be|by|can|do|does|for|from|get|has|have|how|i|if|in|is|it|me|much|my|need|of"
    "|on|or|our|says?|should|tell|that|the|there|this|to|us|we|what|when|wheres?|which|whom?|why|will|with|you"
    "|handbook|manual|documents?|according|please|often|supposed|meant|s"
)
_LEAST_SCORE, _NEAR_THE_BEST, _MOST_EMBEDDED = 0.3, 0.7, 300
_LEAST_WITH_SENSE = 0.38


def best_passages(folder: Path, question: str, embed: Embed | None, most: int) -> list[Passage]:
    """The best first. A passage's score is the share of the question's rarer words in it, and its cosine."""
    passages = [each for path in document_paths(folder) for each in passages_of(path, folder)]
    stems, wanted = [_stems(each.text) for each in passages], _stems(question)
    if not (passages and wanted):
        return []
    uses = Counter(word for each in stems for word in each & wanted)
    weights = {word: np.log(1 + len(passages) / max(uses[word], 1)) for word in wanted}
    scores = np.array([sum(weights[word] for word in each & wanted) for each in stems]) / sum(
        weights.values()
    )
    order = np.argsort(-scores, kind="stable")[:_MOST_EMBEDDED]
    if embed:
        asked, *vectors = embed([question, *(passages[each].text for each in order)])
        scores[order] = (scores[order] + np.array(vectors) @ asked) / 2
        order = order[np.argsort(-scores[order], kind="stable")]
    least = max(_LEAST_WITH_SENSE if embed else _LEAST_SCORE, _NEAR_THE_BEST * scores[order[0]])
    return [passages[each] for each in order[:most] if scores[each] >= least]


def _stems(text: str) -> set[str]:
    words = (each for each in re.findall(r"\w+", text.casefold()) if not _COMMON.fullmatch(each))
    return {re.sub(r"(?<=\w\w\w)(?:ing|e[sd]?|s)$", "", each)[:6] for each in words}
