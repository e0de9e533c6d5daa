import csv
import shutil

import av
import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from streamlaugh.annotations.folders import labelled_recordings
from streamlaugh.annotations.labels import Label, read_labels
from streamlaugh.annotations.speakers import Speaker
from streamlaugh.cli import main
from streamlaugh.errors import LabelError

MRT = """<?xml version="1.0" encoding="iso-8859-1"?>
<!DOCTYPE Meeting SYSTEM "Meeting1.dtd">
<Meeting Session="Bxx001"><Preamble><Participants>
  <Participant Name="me001" Channel="chan0"/><Participant Name="fn002" Channel="chanB"/><Participant Name="xe900"/>
</Participants></Preamble><Transcript StartTime="0.0" EndTime="9.0">
  <Segment StartTime="0.0" EndTime="1.0" Participant="me001"> Caf\xe9 <Emphasis> now </Emphasis> </Segment>
  <Segment StartTime="1.0" EndTime="2.0" Participant="fn002"> <VocalSound Description="breath-laugh"/> </Segment>
  <Segment StartTime="2.0" EndTime="3.0" Participant="fn002"> <VocalSound Description="laugh"/> No. </Segment>
  <Segment StartTime="3.0" EndTime="4.0" Participant="me001"> Oh <Comment Description="while laughing"/> </Segment>
  <Segment StartTime="4.0" EndTime="5.0" Participant="me001"> <VocalSound Description="laugh or cough"/> </Segment>
  <Segment StartTime="5.0" EndTime="6.0" Participant="me001"> <VocalSound Description="inbreath"/> </Segment>
  <Segment StartTime="6.0" EndTime="7.0" CloseMic="false"> <NonVocalSound Description="door"/> </Segment>
  <Segment StartTime="7.0" EndTime="9.0" Participant="me001"> <VocalSound Description="laugh"/> </Segment>
</Transcript></Meeting>
"""


def sound(path, seconds=8.0, level=0.0, rate=8000, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.full(round(seconds * rate), level), rate, **options)


def run(*arguments, fails=False):
    result = CliRunner().invoke(main, ["import", *map(str, arguments)], catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    return result


@pytest.fixture
def mine(tmp_path):
    sound(tmp_path / "mine" / "day 1" / "call.v2.wav")
    (tmp_path / "mine" / "day 1" / "call.v2.txt").write_text("1\t2\tHaha\n4\t4\tlaugh\n")
    return tmp_path / "mine"


def test_ami_agrees_with_its_list_of_laughs_and_with_the_excerpts(corpus, tmp_path):
    sound(tmp_path / "audio" / "ES2002a.Mix-Headset.flac", 1273)
    run("ami", corpus / "ami-annotations", tmp_path / "out", "--audio", tmp_path / "audio")
    (meeting,) = labelled_recordings(tmp_path / "out")
    assert (meeting.conversation, meeting.pairing) == ("ES2002a", "female-male-male-male")
    assert meeting.speakers["FEE005"] == Speaker("female", "project manager")

    with (corpus / "ami-annotations" / "all-laughs.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["meeting"] == "ES2002a"]
    marks = [Label(float(row["start"]), float(row["end"]), "laughter", row["speaker"]) for row in rows]
    timed = {mark for mark in marks if mark.end_s > mark.start_s}
    assert {label for label in meeting.labels if label.label == "laughter"} == timed
    ignored = sorted(label.start_s + 1 for label in meeting.labels if label.label == "ignore")
    assert ignored and ignored == pytest.approx(sorted(mark.end_s for mark in marks if mark not in timed))

    def cues(labels, offset_s):
        inside = (label for label in labels if 0 < label.start_s - offset_s < 9 and label.label != "speech")
        return [(round(label.start_s - offset_s, 2), label.label, label.speaker) for label in inside]

    assert cues(meeting.labels, 523.79) == cues(read_labels(corpus / "meetings" / "ES2002a_0523.csv"), 0) != []


def test_ami_without_dialogue_acts_and_with_a_reversed_laugh(corpus, tmp_path):
    source = shutil.copytree(
        corpus / "ami-annotations",
        tmp_path / "ami",
        ignore=shutil.ignore_patterns("dialogueActs"),
        copy_function=shutil.copyfile,
    )
    words = source / "words" / "ES2002a.B.words.xml"
    words.write_bytes(words.read_bytes().replace(b'endtime="206.672"', b'endtime="204.0"'))
    sound(tmp_path / "audio" / "ES2002a.Mix-Headset.flac", 600)
    result = run("ami", source, tmp_path / "out", "--audio", tmp_path / "audio")
    labels = read_labels(tmp_path / "out" / "ES2002a.csv", 600)
    assert Label(203, 207.28, "ignore", "FEE005") in labels
    assert any(label.label == "backchannel" for label in labels)
    assert "past the end of their audio" in result.stderr


@pytest.fixture
def icsi(tmp_path):
    sound(tmp_path / "icsi" / "Bxx001" / "chan0.sph", level=0.25, format="NIST")
    sound(tmp_path / "icsi" / "Bxx001" / "chanB.sph", level=0.5, format="NIST")
    (tmp_path / "icsi" / "Bxx001.mrt").write_text(MRT, "latin-1")
    return tmp_path / "icsi"


def test_icsi_times_only_the_laughs_that_have_a_segment_to_themselves(icsi, tmp_path):
    run("icsi", icsi, tmp_path / "out")
    (meeting,) = labelled_recordings(tmp_path / "out")
    assert [(label.start_s, label.label) for label in meeting.labels] == [
        *[(0, "speech"), (1, "laughter"), (2, "ignore"), (2, "speech"), (3, "ignore"), (3, "speech")],
        *[(4, "ignore"), (5, "burst"), (6, "sound"), (7, "laughter")],
    ]
    assert meeting.labels[-1].end_s == 8
    assert soundfile.read(meeting.audio)[0][100] == 0.375


def test_close_microphones_become_channels(icsi, tmp_path):
    run("icsi", icsi, tmp_path / "out", "--microphones", "close")
    (meeting,) = labelled_recordings(tmp_path / "out")
    assert meeting.speakers == {
        "me001": Speaker("male", None, 0),
        "fn002": Speaker("female", None, 1),
        "xe900": Speaker(),
    }
    assert soundfile.read(meeting.audio)[0][100].tolist() == [0.25, 0.5]


def test_svc(tmp_path):
    for name in ("S0001", "S0002"):
        sound(tmp_path / "svc" / "data" / f"{name}.wav", 11)
    header = "Sample,original_spk,gender,original_time,type_voc,start_voc,end_voc\n"
    rows = (
        "S0001,F01-C,Female,20.5,filler,1.5,2,laughter,4,5.25\n"
        "S0002,F01-R,Male,3,filler,6,7,,,\n"
        "S0003,F02-C,Male,9,filler,1,2\n"
    )
    (tmp_path / "svc" / "labels.txt").write_text(header + rows)
    assert "such as S0003" in run("svc", tmp_path / "svc", tmp_path / "out", "--link").stderr
    first, second = labelled_recordings(tmp_path / "out")
    assert first.labels == [Label(1.5, 2, "filler", "F01-C"), Label(4, 5.25, "laughter", "F01-C")]
    assert second.speakers == {"F01-R": Speaker("male", "receiver")} and second.audio.is_symlink()
    assert first.conversation == second.conversation == "F01" and first.speakers["F01-C"].role == "caller"
    (tmp_path / "svc" / "labels.txt").write_text(header + "S0001,one,F,20.5,filler,1.5\n")
    assert "labels.txt, line 2: expected four" in run("svc", tmp_path / "svc", tmp_path / "other", fails=True).stderr


def test_vocalsound_labels_the_audible_part(tmp_path):
    clips = tmp_path / "vs" / "audio_16k"
    sound(clips / "m0004_0_cough.wav")
    sound(tmp_path / "vs" / "audio_44k" / "f0003_0_laughter.wav", 1, rate=44100)
    soundfile.write(clips / "f0003_0_laughter.wav", np.pad(np.sin(np.arange(8000)) / 2, 16000), 16000)
    assert "m0004_0_cough.wav: it is silent" in run("vocalsound", tmp_path / "vs", tmp_path / "out").stderr
    (clip,) = labelled_recordings(tmp_path / "out")
    assert (clip.labels, clip.speakers) == ([Label(1, 1.5, "laughter", "f0003")], {"f0003": Speaker("female")})
    (tmp_path / "meta").mkdir()
    assert "recordings 1" in run("vocalsound", tmp_path / "meta", tmp_path / "other", "--audio", clips).stdout


def test_own_labels_are_renamed_and_points_are_ignored(mine, tmp_path):
    assert "no length" in run("labels", mine, tmp_path / "out", "--rename", "haha=laughter").stderr
    (call,) = labelled_recordings(tmp_path / "out")
    assert (call.name, call.labels) == ("day 1/call.v2", [Label(1, 2, "laughter"), Label(3, 6, "ignore")])
    assert call.audio.read_bytes() == (mine / "day 1" / "call.v2.wav").read_bytes()
    assert (
        "no file has the label 'hoho'" in run("labels", mine, tmp_path / "b", "--rename", "hoho=x", fails=True).stderr
    )


def test_one_table_for_many_recordings_keeps_who_is_in_them(tmp_path):
    for name in "abc":
        sound(tmp_path / "calls" / f"{name}.flac")
    (table := tmp_path / "all.csv").write_text(
        "File;Tier;Start;End;Label;Speaker;Gender;Role;Conversation\n"
        "C:\\calls\\a.wav;vocal;1,5;2;laugh;Ann;F;Caller;first\nB;vocal;3;4;laugh;Bo;male;;first\nb;words;5;6;laugh\n"
    )
    result = run("labels", table, tmp_path / "out", "--audio", tmp_path / "calls", "--tier", "Vocal")
    a, b = labelled_recordings(tmp_path / "out")
    assert a.conversation == b.conversation == "first" and "c.flac" in result.stderr
    assert (a.speakers, b.labels) == ({"Ann": Speaker("female", "caller")}, [Label(3, 4, "laughter", "Bo")])


def test_labels_past_the_end_stop_the_import_before_anything_is_written(mine, tmp_path):
    (mine / "day 1" / "call.v2.txt").write_text("1\t2\tlaugh\n7\t9\tlaugh\n")
    message = run("labels", mine, tmp_path / "out", fails=True).stderr
    assert "call.v2.txt, line 2: it ends at 9 s, past the end of the audio at 8.00 s" in message
    assert not (tmp_path / "out").exists()
    run("labels", mine, tmp_path / "out", "--trim")
    assert labelled_recordings(tmp_path / "out")[0].labels[-1] == Label(7, 8, "laughter")


def test_a_second_import_adds_to_a_folder_and_replaces_nothing_unasked(mine, icsi, tmp_path):
    run("icsi", icsi, tmp_path / "out")
    run("labels", mine, tmp_path / "out")
    assert labelled_recordings(tmp_path / "out")[0].speakers["me001"].sex == "male"
    (corrected := tmp_path / "out" / "Bxx001.csv").write_text("start,end,label\n")
    assert "--overwrite" in run("icsi", icsi, tmp_path / "out", fails=True).stderr
    assert read_labels(corrected) == []
    run("icsi", icsi, tmp_path / "out", "--overwrite")
    assert read_labels(corrected)


@pytest.mark.parametrize("name", ["ami", "icsi", "svc", "vocalsound", "labels"])
def test_the_wrong_folder_gets_one_line(tmp_path, name):
    (tmp_path / "empty").mkdir()
    assert len(run(name, tmp_path / "empty", tmp_path / "out", fails=True).stderr.splitlines()) == 1


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "no label file of the same name"),
        ({"a.csv": "start,end,label", "a.eaf": ""}, "label the same recording"),
        ({"a.csv": "start,end,label", "a.mp3": ""}, "would share one label file"),
        ({"a.csv": "start,end,label\n1,9,laugh"}, "line 2: it ends at 9 s, past the end"),
        ({"a.csv": "start,end,label", "speakers.csv": "recording,format_version\na,2"}, "upgrade streamlaugh"),
    ],
)
def test_a_folder_that_could_be_misread_is_refused(tmp_path, files, message):
    sound(tmp_path / "a.wav")
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(LabelError, match=message):
        labelled_recordings(tmp_path)


def test_a_variable_rate_file_with_no_header_is_measured_by_decoding(tmp_path):
    noise_then_silence = np.pad(np.random.default_rng(0).uniform(-0.5, 0.5, 32000), (0, 8 * 16000)).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(noise_then_silence[None], format="flt", layout="mono")
    frame.sample_rate = 16000
    with av.open(tmp_path / "a.aac", "w") as file:
        stream = file.add_stream("aac", 16000, layout="mono")
        file.mux([*stream.encode(frame), *stream.encode(None)])
    (tmp_path / "a.csv").write_text("start,end,label\n9,10,laughter\n")
    assert labelled_recordings(tmp_path)[0].duration_s == pytest.approx(10, abs=0.2)


def test_an_opus_file_is_as_long_as_it_plays(tmp_path):
    sound(tmp_path / "a.opus", 1.25, rate=16000, format="OGG", subtype="OPUS")
    (tmp_path / "a.csv").write_text("start,end,label\n")
    assert labelled_recordings(tmp_path)[0].duration_s == 1.25


def test_imports_gathered_in_one_folder_keep_their_speakers(icsi, mine, tmp_path):
    run("icsi", icsi, tmp_path / "data" / "icsi")
    run("labels", mine, tmp_path / "elsewhere")
    (tmp_path / "data" / "linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "data" / "loop").symlink_to(tmp_path / "data")
    meeting, call = labelled_recordings(tmp_path / "data")
    assert (meeting.conversation, meeting.speakers["me001"].sex) == ("Bxx001", "male")
    assert call.name == "linked/day 1/call.v2" and call.labels


@pytest.mark.parametrize("name", ["day 1/call.v2", "Call.V2", "call.v2.wav", "C:\\calls\\day 1\\call.v2.wav"])
def test_a_table_of_speakers_as_people_type_it(mine, tmp_path, name):
    (mine / "day 1" / "call.v2.txt").write_text("1\t2\tANN: laugh\n")
    (mine / "speakers.csv").write_text(f"recording,conversation,speaker,sex\n{name},monday,Ann,f\ngone,friday,Bo,m\n")
    run("labels", mine, tmp_path / "out")
    for (call,) in map(labelled_recordings, (mine, tmp_path / "out")):
        assert (call.conversation, call.speakers) == ("monday", {"Ann": Speaker("female")})
        assert call.labels == [Label(1, 2, "laughter", "Ann")]


def test_a_row_for_a_removed_recording_does_not_go_to_its_namesake(mine):
    (mine / "speakers.csv").write_text("recording,speaker\nday 1/call.v2,Ann\nday 2/call.v2,Bo\n")
    assert list(labelled_recordings(mine)[0].speakers) == ["Ann"]


def test_labels_of_a_missing_recording_do_not_go_to_its_namesake(mine, tmp_path):
    (table := mine / "all.csv").write_text("file,start,end,label\nday 1/call.v2,1,2,laugh\nday 2/call.v2,3,4,laugh\n")
    assert "line 3: day 1/call.v2 and day 2/call.v2 would" in run("labels", table, tmp_path / "out", fails=True).stderr


def test_a_folder_with_one_table_for_all_is_explained(mine, tmp_path):
    (mine / "day 1" / "call.v2.txt").rename(mine / "all.txt")
    assert "give as SOURCE one table" in run("labels", mine, tmp_path / "out", fails=True).stderr


def test_hidden_folders_hold_no_labels(mine, tmp_path):
    shutil.copytree(mine / "day 1", mine / ".backup")
    assert "recordings 1" in run("labels", mine, tmp_path / "out").stdout


def test_importing_again_without_links_makes_copies(mine, tmp_path):
    run("labels", mine, tmp_path / "out", "--link")
    run("labels", mine, tmp_path / "out", "--link", "--overwrite")
    run("labels", mine, tmp_path / "out", "--overwrite")
    shutil.rmtree(mine)
    assert labelled_recordings(tmp_path / "out")[0].duration_s == 8
