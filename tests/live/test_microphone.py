"""The ways of real devices, acted by a stand-in. test_sound_server.py has the real thing."""

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.signal import resample_poly

import streamlaugh
from streamlaugh.audio.devices import find_device
from streamlaugh.cli import main
from streamlaugh.errors import MicrophoneError, SettingError


def hear(**options):
    """The events and the warnings, up to when the microphone is gone for good."""
    events, warnings = [], []
    with pytest.raises(MicrophoneError, match="did not come back"):
        for event in streamlaugh.listen(on_warning=warnings.append, **options):
            events.append(event)
    return events, warnings


def pushed(audio, rate=16_000, **options):
    detector = streamlaugh.Detector(rate, stream="microphone", **options)
    events = detector.push(audio) + detector.flush()
    assert events
    return events


def test_a_device_is_chosen_by_name(card):
    card.plug("Speakers", channels=0)
    card.plug("USB Mic 2")
    card.plug("USB Mic", host="MME")
    card.plug("USB Mic", host="WASAPI")
    card.plug("Webcam (hw:1,0)")
    card.default.device = (4, 0)
    names = [None, "webcam", "usb mic", "USB Mic, WASAPI", "mic 2"]
    assert [find_device(name).index for name in names] == [4, 4, 2, 3, 1]
    with pytest.raises(MicrophoneError, match=r"more than one microphone matches 'usb'.*USB Mic 2"):
        find_device("usb")
    with pytest.raises(MicrophoneError, match=r"no microphone matches 'Speakers'.*Webcam"):
        find_device("Speakers")


def test_devices_shows_names_as_they_are(card):
    result = CliRunner().invoke(main, ["devices"])
    assert result.exit_code == 1 and "no microphone was found" in result.stderr
    card.plug("[/bold] :smile:", 48_000)
    row = CliRunner().invoke(main, ["devices"]).stdout.splitlines()[1]
    assert row.split() == ["[/bold]", ":smile:", "ALSA", "48000", "1", "default"]


def test_a_48_khz_stereo_device_is_opened_as_it_is(card, laugh):
    audio = resample_poly(laugh, 3, 1).astype(np.float32)[:, None] * np.float32([0, 1])
    card.plug("USB", 48_000, channels=2)
    card.scripts = [[audio]]
    (*events, error), warnings = hear(channels=1)
    assert events == pushed(audio, 48_000, channels=1)
    assert (error.type, error.code, error.stream, warnings) == ("error", "microphone", "microphone", [])


def test_a_busy_device_is_named(card):
    card.plug("USB")
    with pytest.raises(MicrophoneError, match="USB: the microphone cannot be opened: Device unavailable"):
        next(streamlaugh.listen())


def test_overflows_are_counted_and_the_clock_passes_over_them(card, laugh):
    card.plug("USB")
    card.scripts = [[laugh[:8_000], 0.25, laugh[:8_000], 1.0, laugh]]
    (*overflows, start, _, _), _ = hear()
    assert start.start_s == pytest.approx(2.25 + pushed(laugh)[0].start_s, abs=0.001)
    assert [(fault.type, fault.code) for fault in overflows] == [("error", "overflow")] * 2
    assert "overflow 2: 1.00 s of audio was lost (1.25 s in all)" in overflows[1].message


def test_a_reader_that_falls_behind_loses_the_oldest_audio_but_not_the_time(card, laugh):
    card.plug("USB")
    card.scripts = [[np.full(30 * 16_000, 1e-4, np.float32), laugh]]
    (overflow, _, end, _), _ = hear()
    assert end.end_s == pytest.approx(30 + pushed(laugh)[1].end_s, abs=0.2)  # its start is a faint breath
    assert "23.50 s of audio was lost" in overflow.message


@pytest.mark.parametrize("unplugs", [True, False], ids=["unplugged", "stalled"])
def test_a_lost_device_ends_the_open_laugh_before_the_error(card, laugh, unplugs):
    card.plug("USB")
    card.scripts, card.unplugs = [[laugh[:35_200]]], unplugs
    (start, end, error), _ = hear(retry_s=7)
    assert (start.type, end.type, error.type) == ("laughter.start", "laughter.end", "error")
    assert end.emitted_s == 2.2
    assert card.now == pytest.approx(2.2 + 7, abs=0.25)
    assert card.opened[0].closed


def test_a_device_that_returns_carries_on_with_a_true_clock(card, laugh):
    card.plug("USB")
    card.scripts, warnings = [[laugh], [laugh]], []
    events = streamlaugh.listen(on_warning=warnings.append)
    first, _, error = next(events), next(events), next(events)
    card.now += 60
    second = next(events)
    assert (error.type, second.id, [warning.code for warning in warnings]) == ("error", 2, ["recovered"])
    assert second.start_s - first.start_s == pytest.approx(card.now - 3.5, abs=0.001)
    events.close()
    assert all(stream.closed for stream in card.opened)


def test_another_microphone_never_takes_a_lost_ones_place(card, laugh):
    card.plug("Headset")
    card.plug("Room")
    card.scripts = [[laugh[:640]], [laugh]]
    events = streamlaugh.listen()
    assert next(events).type == "error"
    del card.devices[0]
    with pytest.raises(MicrophoneError, match="Headset: the microphone did not come back within 10 s"):
        next(events)


@pytest.mark.parametrize(("zeros_s", "warned"), [(2.9, 0), (3.1, 1), (9, 1)])
def test_silence_is_warned_of_once(card, caplog, zeros_s, warned):
    card.plug("USB")
    card.scripts = [[np.zeros(round(zeros_s * 16_000), np.float32)]]
    assert next(streamlaugh.listen()).type == "error"
    assert ["muted" in message and "permission" in message for message in caplog.messages] == [True] * warned


def test_nan_from_a_device_is_reported_and_survived(card, laugh):
    broken, mended = laugh.copy(), laugh.copy()
    broken[[5, 900, 20_000]], mended[[5, 900, 20_000]] = [np.nan, np.inf, 1e30], 0
    card.plug("USB")
    card.scripts = [[broken]]
    (fault, *events, _), _ = hear()
    assert events == pushed(mended)
    assert (fault.type, fault.code) == ("error", "bad_audio")


@pytest.mark.parametrize("options", [{"threshold": 2}, {"retry_s": -1}, {"device": "USB", "input": "call.wav"}])
def test_bad_options_are_refused_before_anything_is_opened(card, options):
    card.plug("USB")
    with pytest.raises(SettingError):
        streamlaugh.listen(**options)
