"""The public sources of the training clips. Each is a function from the downloads folder to labelled recordings."""

from collections.abc import Callable, Iterable

from sources import commands, coughs, emogator, games, hesitations, listener_words, music, singles, sounds, speech, talk
from sources.downloads import Downloads
from sources.recording import Recording

Source = Callable[[Downloads], Iterable[Recording]]

GROUPS: dict[str, dict[str, Source]] = {
    "base": {
        "emogator": emogator.labelled,
        "librispeech": speech.librispeech,
        "commonvoice": speech.commonvoice,
        "cremad": speech.cremad,
        "wakewords": speech.wakewords,
        "speakup": speech.speakup,
        "esc10": sounds.esc10,
        "dcase2016": sounds.dcase2016,
        "donateacry": sounds.donateacry,
        "scratch": sounds.scratch,
        "opsound": music.opsound,
        "tracks": music.tracks,
    },
    "extra": {
        "emogator_more": emogator.others,
        "coswara": coughs.coswara,
        "covid19cough": coughs.covid19cough,
        "esc50": sounds.esc50,
        "esc50_voices": sounds.esc50_voices,
        "esc50_calls": sounds.esc50_calls,
        "modsounds": sounds.modsounds,
        "singles": singles.recordings,
        "debian_music": music.debian_music,
        "openclonk": games.openclonk,
        "harper": talk.harper,
        "hkcancor": talk.hkcancor,
        "listener_words": listener_words.recordings,
        "hesitations": hesitations.recordings,
        "commands": commands.recordings,
    },
}
SOURCES = GROUPS["base"] | GROUPS["extra"]
# Each of their recordings has its own credit.
CREDITED = ("esc10", "esc50", "esc50_voices", "esc50_calls", "modsounds", "singles", "tracks")
