"""Who laughed: simulated meetings and real multichannel excerpts, with and without attribution.

python benchmarks/attribution.py CORPUS [--meetings 60] [--split dev]
"""

import csv
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile
from mixtures import Mixture, mixtures, options

from streamlaugh import Detector, End


def run(audio: np.ndarray, attribution: bool, **options) -> list[End]:
    detector = Detector(channels="split", attribution=attribution, **options)
    return [event for event in detector.push(audio) + detector.flush() if isinstance(event, End)]


def judge(mixture: Mixture, events: list[End]) -> list[tuple[bool, bool]]:
    """For each laugh: whether its own channel has an event, and whether that of someone who is not laughing has."""
    laughs = mixture.laughs
    strays = [e for e in events if not any(laugh.channel == e.channel and laugh.holds(e.peak_s) for laugh in laughs)]
    return [
        (
            any(e.channel == laugh.channel and e.start_s < laugh.end_s and laugh.start_s < e.end_s for e in events),
            any(laugh.holds(e.peak_s) for e in strays),
        )
        for laugh in laughs
    ]


def tally(counts: Counter, mixture: Mixture, without: list[End], with_: list[End]) -> None:
    for laugh, off, on in zip(mixture.laughs, judge(mixture, without), judge(mixture, with_), strict=True):
        for setting in ("all", laugh.setting):
            counts[setting, "laughs"] += 1
            counts[setting, "heard"] += any(off + on)
            for name, (right, doubled) in (("off", off), ("on", on)):
                counts[setting, "right", name] += right
                counts[setting, "doubled", name] += doubled


def simulated(title: str, meetings, model: str | None) -> None:
    counts: Counter = Counter()
    for mixture in meetings:
        tally(counts, mixture, run(mixture.audio, False, model=model), run(mixture.audio, True, model=model))
    print(f"\n{title}\n| Laughs | Number | Heard | Right channel | Doubled | Right, without | Doubled, without |")
    for setting in ("all", "alone", "over speech", "together"):
        heard = counts[setting, "heard"]
        shares = [counts[setting, key, name] / max(1, heard) for name in ("on", "off") for key in ("right", "doubled")]
        print(f"| {setting} | {counts[setting, 'laughs']} | {heard} |", *(f"{100 * share:.1f} % |" for share in shares))


def real(corpus: Path, model: str | None) -> None:
    """Speech is scored too: it leaks just as laughter does, and these excerpts have far more of it."""
    with (corpus / "meetings.tsv").open() as file:
        excerpts = {row["name"]: row["channels"].split() for row in csv.DictReader(file, delimiter="\t")}
    excerpts = {name: people for name, people in excerpts.items() if len(people) > 1}
    print(f"\n{len(excerpts)} real excerpts")
    print("| Attribution | Labelled laughs | Laughter events | Own speech found | Others' speech taken for own |")
    for attribution in (False, True):
        counts: Counter = Counter()
        for name, people in excerpts.items():
            path, parts = corpus / "meetings" / f"{name}.flac", []
            events = run(soundfile.read(path, dtype="float32")[0], attribution, model=model, on_scores=parts.append)
            found = np.concatenate([part.probabilities[..., part.outputs.index("speech")] for part in parts], 1) > 0.5
            times = parts[0].start_s + parts[0].frame_s * (np.arange(found.shape[1]) + 0.5)
            own, anyone = np.zeros_like(found), np.zeros(len(times), bool)
            with path.with_suffix(".csv").open() as file:
                for row in csv.DictReader(file):
                    during = (float(row["start"]) <= times) & (times < float(row["end"]))
                    counts["laughs"] += row["label"] == "laughter"
                    anyone |= during
                    if row["speaker"] in people:
                        own[people.index(row["speaker"])] |= during
            others = anyone & ~own
            counts.update(events=len(events), own=own.sum(), others=others.sum())
            counts.update(found=(found & own).sum(), taken=(found & others).sum())
        print(
            f"| {'on' if attribution else 'off'} | {counts['laughs']} | {counts['events']} |",
            f"{100 * counts['found'] / counts['own']:.1f} % | {100 * counts['taken'] / counts['others']:.1f} % |",
        )


if __name__ == "__main__":
    args = options(__doc__)
    simulated("Leaking microphones", mixtures(args.corpus, args.split, args.meetings), args.model)
    simulated("No leakage", mixtures(args.corpus, args.split, args.meetings // 3, leaking=False), args.model)
    real(args.corpus, args.model)
