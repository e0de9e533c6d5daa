"""What the Viterbi pass adds over the causal tracker, and how fast joint decoding is.

python benchmarks/decoding.py CORPUS [--meetings 60] [--split dev]
"""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from mixtures import LENGTH_S, Mixture, Sound, mixtures, options

from streamlaugh import Detector, End
from streamlaugh.analysis.decoding import Limit, Topology, decode
from streamlaugh.analysis.spans import Laugh
from streamlaugh.analysis.states import Decoder, Frames, log_likelihoods
from streamlaugh.annotations.folders import labelled_recordings
from streamlaugh.audio.files import read_audio

PAPER = Decoder(silence_s=0.4, speech_s=0.1, voiced_s=3.2, unvoiced_s=1.4)
DECODERS = {
    "alone": Decoder(),
    "joint": Decoder(joint=True),
    "alone, the paper's durations": PAPER,
    "joint, the paper's durations": replace(PAPER, joint=True),
}
LIMITS = [Limit((1,), 2), Limit((2, 3), 3)]


def listen(audio: np.ndarray, **options) -> tuple[list[Laugh], Frames, float]:
    frames = Frames()
    detector = Detector(channels="split", on_scores=frames, **options)
    ends = [event for event in detector.push(audio) + detector.flush() if isinstance(event, End)]
    return [Laugh(str(end.channel), end.start_s, end.end_s) for end in ends], frames, detector.threshold


def count(mixture: Mixture, found: list[Laugh]) -> Counter:
    """A laugh is hit once, by a span on its channel that overlaps it. Spans in `ignore` audio that hit nothing drop."""

    def overlap_s(sound: Sound, span: Laugh) -> float:
        return max(0, min(sound.end_s, span.end_s) - max(sound.start_s, span.start_s)) * (
            str(sound.channel) == span.person
        )

    counts, waiting = Counter(laughs=len(mixture.laughs)), mixture.laughs
    counts["laughter_s"] = sum(laugh.end_s - laugh.start_s for laugh in waiting)
    for span in found:
        if hit := next((laugh for laugh in waiting if overlap_s(laugh, span)), None):
            waiting.remove(hit)
        elif any(sound.label == "ignore" and overlap_s(sound, span) for sound in mixture.sounds):
            continue
        shared_s = sum(overlap_s(laugh, span) for laugh in mixture.laughs)
        counts.update({"hits": int(bool(hit)), "found": 1, "found_s": span.length_s, "shared_s": shared_s})
    return counts


def compare(title: str, meetings: Iterable[Mixture], **options) -> None:
    totals: dict[str, Counter] = defaultdict(Counter)
    for mixture in meetings:
        tracked, frames, threshold = listen(mixture.audio, **options)
        totals["causal tracker"].update(count(mixture, tracked))
        people, duration_s = list(map(str, range(mixture.audio.shape[1]))), len(mixture.audio) / 16_000
        for name, decoder in DECODERS.items():
            totals[name].update(count(mixture, decoder.spans(frames, people, duration_s, threshold)[0]))
    print(f"\n{title}: {totals['alone']['laughs']} laughs\n| Decoding | Precision | Recall | Event F1 | Frame F1 |")
    for name, c in totals.items():
        scores = c["hits"] / max(1, c["found"]), c["hits"] / c["laughs"], 2 * c["hits"] / (c["found"] + c["laughs"])
        frame_f1 = 2 * c["shared_s"] / (c["found_s"] + c["laughter_s"])
        print(f"| {name} |", *(f"{score:.2f} |" for score in (*scores, frame_f1)))


def labelled(folder: Path) -> Iterator[Mixture]:
    """Mixed to one channel, on which laughs less than half a second apart are one."""
    for recording in labelled_recordings(folder):
        sounds: list[Sound] = []
        for label in (label for label in recording.labels if label.label == "laughter"):
            if sounds and label.start_s - sounds[-1].end_s < 0.5:
                sounds[-1] = replace(sounds[-1], end_s=max(label.end_s, sounds[-1].end_s))
            else:
                sounds.append(Sound("laughter", 0, label.start_s, label.end_s))
        sounds += [Sound("ignore", 0, each.start_s, each.end_s) for each in recording.labels if each.label == "ignore"]
        yield Mixture(read_audio(recording.audio)[:, None], sounds)


def speed(meetings: list[Mixture], model: str | None) -> None:
    """Without attribution, every leak competes for the places, which is the hard case."""
    print("\n8 participants, the paper's durations and limits")
    print("| Input | Frames over a limit, alone | Alone, times real time | Joint | Gap | Cost of the limits |")
    for attribution in (True, False):
        parts = []
        for mixture in meetings:
            _, frames, threshold = listen(mixture.audio[:, :8], model=model, attribution=attribution)
            parts.append(log_likelihoods(*frames.probabilities(LENGTH_S), threshold))
        scores, topology = np.concatenate(parts, axis=1), PAPER.topology(frames.frame_s)
        (alone, alone_s), (joint, joint_s) = timed(scores, topology, []), timed(scores, topology, LIMITS)
        over = np.any([np.isin(alone.states, limit.states).sum(axis=0) > limit.most for limit in LIMITS], axis=0)
        audio_s = LENGTH_S * len(meetings)
        print(
            f"| {'with' if attribution else 'without'} attribution | {100 * over.mean():.1f} % |",
            f"{audio_s / alone_s:.0f} | {audio_s / joint_s:.0f} | {joint.gap:.1f} | {alone.score - joint.score:.1f} |",
        )


def timed(scores: np.ndarray, topology: Topology, limits: list[Limit]):
    began = time.process_time()
    return decode(scores, topology, limits), time.process_time() - began


if __name__ == "__main__":
    args = options(__doc__)
    compare("Simulated meetings", mixtures(args.corpus, args.split, args.meetings), model=args.model)
    if args.split == "dev":
        compare("Real meetings, mixed", labelled(args.corpus / "meetings"), model=args.model)
    speed(list(mixtures(args.corpus, args.split, max(1, args.meetings // 10), people=8)), args.model)
