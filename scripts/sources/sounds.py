"""Collections of everyday sounds, with a few laughs among them."""

import csv
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

import numpy as np

from sources.cutting import Piece, phrases
from sources.downloads import Downloads, File, Tree
from sources.recording import Credit, Recording
from streamlaugh.detection.features import SAMPLE_RATE

ESC_CREDIT = re.compile(r"^- \[(\S+)\.ogg\]: .*\((http\S+)\) by (.+) \[(.+)\]", re.MULTILINE)
ESC50_DETAILS = {"coughing": "cough", "breathing": "breath", "clapping": "applause", "snoring": "snore"}
ESC50_VOICES = {
    "303 - Clapping": "applause",
    "304 - Breathing": "breath",
    "305 - Coughing": "cough",
    "307 - Laughing": "laughing",
    "309 - Snoring": "snore",
}
ESC50_CALLS = {
    "103 - Pig": "pig",
    "104 - Cow": "cow",
    "105 - Frog": "frog",
    "106 - Cat": "cat",
    "107 - Hen": "hen",
    "108 - Insects": "insects",
    "109 - Sheep": "sheep",
    "110 - Crow": "crow",
    "205 - Chirping birds": "chirping_birds",
    "208 - Pouring water": "pouring_water",
    "306 - Footsteps": "footsteps",
    "308 - Brushing teeth": "brushing_teeth",
    "310 - Drinking - sipping": "drinking_sipping",
    "401 - Door knock": "door_wood_knock",
    "403 - Keyboard typing": "keyboard_typing",
    "404 - Door - wood creaks": "door_wood_creaks",
    "408 - Clock alarm": "clock_alarm",
    "503 - Siren": "siren",
    "504 - Car horn": "car_horn",
    "510 - Hand saw": "hand_saw",
}
DCASE_LEFT_OUT = {"keysDrop030", "keysDrop031", "keysDrop072"}
SCRATCH_LEFT_OUT = {"Cricket", "HandClap", "Laser1", "Laser2", "Pop"}
SCRATCH_MUSIC = {"Instruments", "Music Loops", "Percussion", "Vocals"}
# A table row with an open licence: | [name][link]* | author | licence |
MOD_ROW = re.compile(r"^\| \[(\S+?)\]\[(\w*)\](\*?) *\| (.+?) *\| (CC0|CC BY(?:-SA)?\b[ .\d]*?) *\|", re.MULTILINE)
MOD_LINK = re.compile(r"^\[(\S+)\]: (\S+)", re.MULTILINE)
# Weapons and engines are of little use; the rest could be heard as laughs.
MOD_LEFT_OUT = re.compile(r"ar_|pistol|rifle|shotgun|laser|explosion|fireball|jet|laugh|hyena|ghost")


def esc10(downloads: Downloads) -> Iterator[Recording]:
    tree = downloads.github("karolpiczak/ESC-10", "553c8f1743b9dba6b282e1323c3ca8fa76923448")
    credits = _esc_credits(tree.file("README.txt"))
    for file in tree.files("*.ogg"):
        detail = file.path.parent.name.split(" - ")[1].lower().replace(" ", "_")
        speaker = "esc10:" + file.path.stem.split("-")[1]
        yield Recording(file.path.name, file.audio, "sound", detail, speaker, credit=credits[file.path.stem])


def _esc50_copy(downloads: Downloads) -> Tree:
    return downloads.github("caitlinnguyen0/ESC-50", "7085beb71d02eb515b8bad56ad2a29e8fa0dcd08")


def esc50(downloads: Downloads) -> Iterator[Recording]:
    """From a copy of 414 clips, those outside ESC-10 whose own licence is CC0 or CC BY."""
    tree = _esc50_copy(downloads)
    credits = _esc_credits(tree.file("LICENSE"))
    for row in csv.DictReader(tree.file("meta/esc50.csv").text().splitlines()):
        name, category = row["filename"], row["category"]
        credit = credits[name.rsplit("-", 1)[0]]
        if row["esc10"].lower() != "true" and credit.licence in ("CC0", "CC BY"):
            label, detail = "laughter" if category == "laughing" else "sound", ESC50_DETAILS.get(category, category)
            load = tree.file(f"audio/{name}").audio
            yield Recording(name, load, label, detail, f"esc50:{credit.author}", phrases, credit=credit)


def esc50_voices(downloads: Downloads) -> Iterator[Recording]:
    """The laughs, and the sounds most like them."""
    return _esc50_rest(downloads, ESC50_VOICES)


def esc50_calls(downloads: Downloads) -> Iterator[Recording]:
    """Animal calls, and things that creak, squeal or pulse."""
    return _esc50_rest(downloads, ESC50_CALLS)


def _esc50_rest(downloads: Downloads, details: dict[str, str]) -> Iterator[Recording]:
    """From a whole copy, the clips in these folders that `esc50` lacks, under the same licences."""
    partial = _esc50_copy(downloads)
    credits = _esc_credits(partial.file("LICENSE"))
    known = {file.path.stem.rsplit("-", 1)[0] for file in partial.files("audio/*.wav")}
    tree = downloads.github("martinflor/CNN-ESC50Dataset", "87b3f95f0edefb308500a45f9006f73e53126908", few_files=True)
    for folder, detail in details.items():
        label = "laughter" if detail == "laughing" else "sound"
        for file in tree.files(f"Dataset_ESC-50/{folder}/*.ogg"):
            credit = credits[file.path.stem]
            if file.path.stem not in known and credit.licence in ("CC0", "CC BY"):
                speaker = f"esc50:{credit.author}"
                yield Recording(file.path.name, file.audio, label, detail, speaker, phrases, credit=credit)


def dcase2016(downloads: Downloads) -> Iterator[Recording]:
    tree = downloads.github("maxschuman/nmf_auditory_scenes", "f0b9a0ae15f4f212434c582974b5f9127e565307")
    for file in tree.files("dev_dataset/dcase2016_task2_train/*.wav"):
        if file.path.stem not in DCASE_LEFT_OUT:
            kind = file.path.stem.rstrip("0123456789").lower()
            label = kind if kind in ("laughter", "speech") else "sound"
            yield Recording(file.path.name, file.audio, label, kind, f"dcase2016:{file.path.stem}")


def donateacry(downloads: Downloads) -> Iterator[Recording]:
    tree = downloads.github("gveres/donateacry-corpus", "6baf5aca0460964ad072653585837f968a87c2af")
    for file in tree.files("donateacry_corpus_cleaned_and_updated_data/*.wav")[::4]:
        yield Recording(file.path.name, file.audio, "sound", "baby_cry", f"donateacry:{file.path.name[:8].lower()}")


def scratch(downloads: Downloads) -> Iterator[Recording]:
    for file in downloads.debian("scratch").files("scratch/Media/Sounds/*/*.*"):
        name = file.path.stem
        if name not in SCRATCH_LEFT_OUT:
            label = "music" if file.path.parent.name in SCRATCH_MUSIC else "sound"
            label = "laughter" if name.startswith("Laugh") else label
            yield Recording(file.path.name, file.audio, label, name.lower(), f"scratch:{file.path.name}")


def modsounds(downloads: Downloads) -> Iterator[Recording]:
    """The sounds of a Luanti mod to which its list of sources gives an open licence."""
    tree = downloads.github("AntumMT/mod-sounds", "a002ea8e3b254081101ebe5372bdfe4e473dce48")
    text = tree.file("sources.md").text()
    links = dict(MOD_LINK.findall(text))
    credits = [
        (name + star, Credit(author, licence, links.get(link or name, "")))
        for name, link, star, author, licence in MOD_ROW.findall(text)
    ]
    for file in tree.files("*.ogg"):
        name = file.path.stem.removeprefix("sounds_")
        credit = next((credit for pattern, credit in credits if fnmatchcase(name, pattern)), None)
        if credit and not MOD_LEFT_OUT.match(name):
            detail, speaker = re.sub(r"_\d+$", "", name), f"modsounds:{credit.author}"
            yield Recording(file.path.name, file.audio, "sound", detail, speaker, _opening, credit=credit)


def _esc_credits(file: File) -> dict[str, Credit]:
    found = ESC_CREDIT.findall(file.text())
    return {name: Credit(author, licence.replace("CC-", "CC "), url) for name, url, author, licence in found}


def _opening(audio: np.ndarray) -> Iterator[Piece]:
    return phrases(audio[: 19 * SAMPLE_RATE])
