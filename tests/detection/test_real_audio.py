"""The shipped model on real laughs. Each test compares one path with another, so better weights change nothing here."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter, resample_poly

from streamlaugh import Detector, End
from streamlaugh.detection.detector import advance
from streamlaugh.detection.model import SHIPPED, load_model

LAUGHS_S = [(2.17, 3.42), (7.81, 8.86)]


@pytest.fixture(scope="module")
def audio(laughing):
    return laughing.astype(np.float32) / 32768


@pytest.fixture(scope="module")
def expected(audio, run):
    events = run(Detector(), audio)
    assert events
    return events


def resampled(audio, rate):
    return resample_poly(audio, rate, 16_000).astype(np.float32)


def recording_scores(rate=16_000, **options):
    """A detector, and a function that gives all its scores so far."""
    heard = []
    detector = Detector(rate, on_scores=heard.append, **options)
    return detector, lambda: np.concatenate([scores.probabilities for scores in heard], axis=1)


def test_laughs_are_announced_while_they_go_on(expected):
    assert len(expected) == 2 * len(LAUGHS_S)
    for start, end, (onset_s, offset_s) in zip(expected[::2], expected[1::2], LAUGHS_S, strict=True):
        assert onset_s < start.emitted_s < offset_s
        assert onset_s - 0.25 <= end.peak_s <= offset_s + 0.25


@pytest.mark.parametrize("model", [name for name, path in SHIPPED.items() if path.is_file()])
@settings(max_examples=4)
@given(st.sampled_from([16_000, 8_000, 44_100]), st.integers(100, 30_000))
def test_any_block_size_gives_the_same_bits(audio, run, model, rate, block):
    audio = resampled(audio[16_000:72_000], rate)
    (whole, whole_scores), (cut, cut_scores) = recording_scores(rate, model=model), recording_scores(rate, model=model)
    assert run(cut, audio, range(0, len(audio), block)) == run(whole, audio) != []
    np.testing.assert_array_equal(cut_scores(), whole_scores())


def test_one_sample_at_a_time(audio, run):
    audio = audio[24_000:56_000]
    assert run(Detector(), audio, range(len(audio))) == run(Detector(), audio) != []


@pytest.mark.parametrize("block_s", [0.02, 0.5])
def test_batched_streams_get_the_bits_that_each_gets_alone(audio, run, block_s):
    laugh = audio[16_000:64_000]
    streams = [
        (laugh, 16_000, {}),
        (laugh[1_234:] / 30, 16_000, {"threshold": 0.2}),
        (np.zeros_like(laugh), 16_000, {}),
        (resampled(laugh, 44_100), 44_100, {"cues": "laughter,filler"}),
        (np.stack([laugh, laugh[::-1]], axis=1), 16_000, {"channels": "split"}),
    ]
    batched = [recording_scores(rate, **options) for _, rate, options in streams]
    detectors, events = [detector for detector, _ in batched], [[] for _ in streams]
    for index in range(round(3 / block_s)):
        for detector, (samples, rate, _) in zip(detectors, streams, strict=True):
            block = round(block_s * rate)
            detector.feed(samples[index * block :][:block])
        for found, new in zip(events, advance(detectors), strict=True):
            found += new
    for (detector, scores), found, (samples, rate, options) in zip(batched, events, streams, strict=True):
        alone, alone_scores = recording_scores(rate, **options)
        assert found + detector.flush() == run(alone, samples)
        np.testing.assert_array_equal(scores(), alone_scores())
    assert events[0]


@pytest.mark.parametrize("rate", [8_000, 11_025, 22_050, 37_813, 44_100, 48_000, 192_000])
def test_a_laugh_has_the_same_time_at_any_rate(audio, expected, run, rate):
    breathy, _, clear, _ = run(Detector(rate), resampled(audio, rate))
    assert clear.start_s == pytest.approx(expected[2].start_s, abs=0.1)
    assert breathy.start_s == pytest.approx(expected[0].start_s, abs=0.1)


def test_int16_and_copied_channels_change_nothing(laughing, audio, expected, run):
    assert run(Detector(), laughing) == expected
    assert run(Detector(), np.stack([audio] * 2, axis=1)) == expected
    assert run(Detector(), np.stack([laughing] * 6).T) == expected


def test_a_laugh_on_another_channel_gives_no_event(audio, expected, run):
    stereo = np.stack([np.zeros_like(audio), audio], axis=1)
    assert run(Detector(channels=0), stereo) == []
    assert [(e.channel, e.start_s) for e in run(Detector(channels=1), stereo)] == [(1, e.start_s) for e in expected]


def test_audio_cut_off_at_emitted_s_gives_the_same_event(audio, expected):
    for event in expected:
        assert Detector().push(audio[: round(event.emitted_s * 16_000)])[-1] == event


def test_a_reset_in_mid_laugh_leaves_nothing_behind(audio, expected, run):
    detector = Detector()
    assert detector.push(audio[: round(expected[0].emitted_s * 16_000) + 777]) == expected[:1]
    detector.reset()
    assert detector.flush() == []
    assert run(detector, audio) == expected


def test_eight_threads_share_one_model(audio, run):
    model, parts = load_model(), [audio[1_000 * shift :][:64_000] for shift in range(8)]

    def live(part):
        return run(Detector(model=model), part, range(0, len(part), 320))

    with ThreadPoolExecutor(8) as threads:
        together = list(threads.map(live, parts))
    assert together == [run(Detector(model=model), part) for part in parts]
    assert all(together)


def steady_sounds():
    white, time = np.random.default_rng(0).standard_normal(64_000), np.arange(64_000) / 16_000
    yield pytest.param(0 * white, id="silence")
    sounds = {
        "white": white,
        "brown": lfilter([0.1], [1, -0.995], white),
        "hum": np.sign(np.sin(2 * np.pi * 50 * time)),
        "tone": np.sin(2 * np.pi * 440 * time),
        "offset": np.ones_like(time),
    }
    for name, sound in sounds.items():
        yield from (pytest.param(sound * 10 ** (db / 20), id=f"{name}{db}dB") for db in (-80, -45, -12))


@pytest.mark.parametrize("sound", list(steady_sounds()))
def test_steady_sound_is_not_laughter(run, sound):
    assert run(Detector(), sound.astype(np.float32)) == []


def test_each_cue_is_tracked_apart_from_the_others(audio, expected, run):
    events = run(Detector(cues=load_model().description.cues), audio)
    laughs = [(event.start_s, event.end_s) for event in events if event.type == "laughter.end"]
    assert laughs == [(event.start_s, event.end_s) for event in expected if isinstance(event, End)]
