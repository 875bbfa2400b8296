"""How well notes are read.

python benchmarks/notes.py test MODEL...    marks on the test notes, by language, writer and tag
python benchmarks/notes.py tuning MODEL...  the same on the tuning notes, with each that is not right

MODEL is as for `--model`: taught:notes, none, hf:HuggingFaceTB/SmolLM2-1.7B-Instruct...
Never look into the test notes' failures to mend them: that would spend the set.

Two readers are for comparison only. `glossed` gives the patterns a foreign note's gloss, which is all that
the taught reader sees of it. `MODEL, first answer` is a taught reader with no ranking, repair or threshold.
"""

import sys
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

from scipy import stats

import zonepilot
from zonepilot.llm.backends import open_model
from zonepilot.notes.answers import understood
from zonepilot.notes.interpreting import Reading, interpret
from zonepilot.notes.languages import OTHER, READ
from zonepilot.notes.patterns import read_by_patterns
from zonepilot.notes.reader import Reader
from zonepilot.notes.statements import candidates_in, parse_statement
from zonepilot.notes.weighing import in_english
from zonepilot.training.teaching.marking import TUNING_FOLDER, mark, read_cases
from zonepilot.training.teaching.reading import weighed_ahead

SETS = {"test": Path(__file__).parent / "notes", "tuning": TUNING_FOLDER}
MARKS = ("right", "wrong", "declined")
COUNTED = ("By patterns", "Not its first answer", "Repaired", "Refused for its language")


def glossed(reader, case):
    note = reader.prepared(case.note)
    if note.language == OTHER:
        return Reading()
    return read_by_patterns(note.text, case.now, in_english(case.site_context, note), case.active)


def first_answer(reader, case, model):
    note = reader.prepared(case.note)
    with suppress(ValueError, StopIteration, AttributeError):
        answer = next(iter(candidates_in(model.complete(reader.request(note))).chances))
        statements = list(map(parse_statement, answer.split("|")))
        site_context = in_english(case.site_context, note)
        return interpret(statements, note.note, case.now, site_context, case.active, note.text)
    return Reading()


def readings(cases, spec):
    """By the name of each reader."""
    model = None if spec in ("none", "glossed") else open_model(zonepilot.Settings(model=spec))
    readers = [Reader(each.site_context, model, 600) for each in cases]
    pairs = list(zip(readers, cases, strict=True))
    if spec == "glossed":
        return {spec: [glossed(*each) for each in pairs]}
    found = {}
    if hasattr(model, "read_ahead"):
        weighed_ahead(model, cases)
        found[f"{spec}, first answer"] = [first_answer(*each, model) for each in pairs]
    return {spec: [reader.read(case.note, case.now, case.active) for reader, case in pairs], **found}


def tally(files, cases, own, is_listed):
    """For each file, for all the English ones, and for each tag in English and in the other languages."""
    groups = defaultdict(Counter)
    for file, case, reading in zip(files, cases, own, strict=True):
        given, is_english = mark(case, reading), file.startswith("en")
        is_refused = any("does not know" in each for each in reading.questions)
        flags = (reading.by == "patterns", reading.rank > 1, reading.is_repaired, is_refused)
        tags = [
            f"tag {each}, {'English' if is_english else 'other'}" for each in case.tags if file != "other"
        ]
        for name in (file, *["en"] * is_english, *tags):
            groups[name].update([given, *(name for name, flag in zip(COUNTED, flags, strict=True) if flag)])
        if is_listed and given != "right":
            facts = [understood(each.fact, case.site_context) for each in reading.changes if each.fact]
            lines = (f"{given}: {case.note}", *reading.statements, *facts, *reading.questions)
            print(*lines, sep="\n    ", file=sys.stderr)
    return groups


def share(count, total):
    low, high = stats.binomtest(count, total).proportion_ci(method="wilson")
    return f"{count / total:.1%} ({low:.1%} to {high:.1%})"


def total(counts):
    return sum(counts[each] for each in MARKS)


def table(headings, rows):
    print("", *headings, "", sep="|")
    print("|---" * len(headings) + "|")
    for row in rows:
        print("", *row, "", sep="|")


def main(name, specs):
    """Writers, unknown languages and tags are given for the first reader alone."""
    by_file = [(path.stem, each) for path in sorted(SETS[name].glob("*.jsonl")) for each in read_cases(path)]
    files, cases = zip(*by_file, strict=True)
    tallies = {
        reader: tally(files, cases, own, name == "tuning" and reader == spec)
        for spec in specs
        for reader, own in readings(cases, spec).items()
    }
    rows = [
        (
            *(f"`{reader}`", group, total(counts)),
            *(share(counts[each], total(counts)) for each in ("right", "wrong")),
            *(counts[each] for each in COUNTED),
        )
        for reader, groups in tallies.items()
        for group, counts in sorted(groups.items())
        if not group.startswith("tag ") and (reader == specs[0] or group in READ)
    ]
    table(("Reader", "Notes", "Count", "Right", "Wrong", *COUNTED), rows)
    print()
    groups = tallies[specs[0]]
    tags = sorted({tag for each in cases for tag in each.tags})
    rows = [(tag, *(in_short(groups[f"tag {tag}, {each}"]) for each in ("English", "other"))) for tag in tags]
    table(("Tag", "English", "The other four"), rows)


def in_short(counts):
    return f"{counts['right']} of {total(counts)} right, {counts['wrong']} wrong"


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in SETS:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:])
