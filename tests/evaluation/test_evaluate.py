import csv
import json
import os
import shlex
import shutil
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import streamlaugh
from streamlaugh.analysis.evaluation.detection_files import read_detections
from streamlaugh.analysis.evaluation.detections import from_events
from streamlaugh.analysis.evaluation.running import run_model
from streamlaugh.annotations.folders import labelled_recordings
from streamlaugh.cli import main
from streamlaugh.detection.model import SHIPPED, Model
from streamlaugh.errors import LabelError

HEADER = "start,end,label,speaker,sex,role\n"


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    """Four silent minutes. In call N the woman laughs N + 1 times, and the man once."""
    folder = tmp_path_factory.mktemp("calls")
    for n in range(4):
        soundfile.write(folder / f"call{n}.flac", np.zeros(60 * 8000), 8000)
        rows = [f"{5 * k},{5 * k + 3},laughter,woman{n},F,caller\n" for k in range(n + 1)]
        rows += [f"30,33,laughter,man{n},M,[red]receiver\n", f"40,52,speech,man{n}\n"]
        (folder / f"call{n}.csv").write_text(HEADER + "".join(rows))
    return folder


@pytest.fixture
def found(tmp_path):
    """Every laugh of the women, none of the men, and a false alarm on speech in each call."""
    spans = [(n, start) for n in range(4) for start in (*range(0, 5 * n + 1, 5), 40)]
    rows = "".join(f"call{n}.wav,{start},{start + 3},{start + 0.5}\n" for n, start in spans)
    (path := tmp_path / "found.csv").write_text("file,start,end,emitted\n" + rows)
    return path


@pytest.fixture(scope="module")
def talk(tmp_path_factory, laughing):
    folder = tmp_path_factory.mktemp("talk")
    for name in "ab":
        soundfile.write(folder / f"{name}.flac", laughing, 16000)
        (folder / f"{name}.csv").write_text("start,end,label\n2.17,3.42,laughter\n7.81,8.86,laughter\n")
    return folder


def run(*arguments, fails=False):
    result = CliRunner().invoke(main, ["evaluate", *map(str, arguments)], catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    return result


def figures(*arguments):
    return json.loads(run(*arguments, "--format", "json").stdout)


def test_a_model_scores_as_its_events_do_under_the_reference_scorer(talk, corpus, tmp_path):
    lines = [
        event.to_json() for path in sorted(talk.glob("*.flac")) for event in streamlaugh.detect(path, threshold=0.2)
    ]
    (events := tmp_path / "events.jsonl").write_text("\n".join(lines))
    theirs = json.loads(subprocess.check_output([sys.executable, corpus.parent / "tools" / "score.py", talk, events]))
    assert theirs["hits"]
    for ours in (figures(talk, "--threshold", 0.2), figures(talk, "--detections", events)):
        assert {key: ours[key] for key in theirs} == theirs


@pytest.mark.parametrize(("rate", "channels"), [(16000, "mix"), (22050, "split")])
def test_a_sweep_runs_the_model_once_and_gives_the_detectors_events(laughing, tmp_path, rate, channels):
    class Counting(Model):
        calls = 0

        def run(self, audio, state):
            self.calls += 1
            return super().run(audio, state)

    soundfile.write(path := tmp_path / "a.wav", np.stack([laughing, laughing[::-1] // 2], axis=1), rate)
    thresholds, model = (0.05, 0.3, 0.8), Counting()
    model.calls = 0
    swept = run_model(path, model, [(["laughter"], threshold) for threshold in thresholds], channels)
    calls, model.calls = model.calls, 0
    expected = [from_events(streamlaugh.detect(path, model=model, threshold=t, channels=channels)) for t in thresholds]
    assert swept == expected and swept[0] and swept[0] != swept[-1]
    assert model.calls == len(thresholds) * calls


def test_breakdowns_confusion_and_correlation(calls, found):
    result = figures(calls, "--detections", found)
    assert [result[key] for key in ("events", "hits", "false_alarms", "delay_median_s")] == [14, 10, 4, 0.5]
    assert {sex: each["recall"] for sex, each in result["by"]["sex"].items()} == {"female": 1, "male": 0}
    assert result["by"]["role"]["caller"]["events"] == 10 and result["by"]["pairing"]["female-male"]["events"] == 14
    assert result["by"]["recording"]["call3"]["recall"] == 0.8
    assert result["false_alarms_by_class"] == {"speech": 4}
    assert result["confusion_minutes"] == {
        "laughter": {"laughter": 0.5, "nothing": 0.2},
        "speech": {"laughter": 0.2, "nothing": 0.6},
        "unlabelled": {"laughter": 0, "nothing": 2.5},
    }
    assert result["correlation"] == {"conversations": 4, "count_r": 1, "rate_r": 1}


def test_intervals_come_from_drawing_whole_conversations(calls, found):
    intervals = figures(calls, "--detections", found)["intervals"]
    assert 0.5 < intervals["recall"][0] < 10 / 14 < intervals["recall"][1] <= 0.8  # the worst and best calls' recall
    assert intervals["false_alarms_per_hour"] == [60, 60]
    assert intervals == figures(calls, "--detections", found)["intervals"]


@pytest.mark.parametrize(
    ("options", "key", "value"),
    [(["--side", "female"], "recall", 1), (["--merge", "2.5"], "events", 8), (["--empty", "exclude"], "recall", 0.679)],
)
def test_rules_are_options(calls, found, options, key, value):
    assert figures(calls, "--detections", found, *options)[key] == value


def test_text_errors_and_plots(calls, found, tmp_path):
    text = run(calls, "--detections", found, "--errors", tmp_path / "errors.csv", "--plots", tmp_path / "plots").stdout
    assert "Events 14, hits 10, false alarms 4" in text and "[red]receiver" in text
    with (tmp_path / "errors.csv").open() as file:
        rows = [(row["start"], row["label"], row["true_class"]) for row in csv.DictReader(file)]
    assert rows == [("30.0", "miss", "laughter"), ("40.0", "false alarm", "speech")] * 4
    for name in ("precision-recall", "delay"):
        assert (tmp_path / "plots" / f"{name}.png").read_bytes().startswith(b"\x89PNG")


def test_systems_are_compared_across_folds(calls, found):
    both = calls, "--detections", found, "--detections", calls  # the labels themselves, as a folder of detections
    comparison = figures(*both)["comparison"]
    assert comparison["systems"][str(calls)] == {"mean": 1, "sd": 0} and comparison["anova"]["df"] == [1, 6]
    assert comparison["tukey"][0]["difference"] < 0 and comparison["tukey"][0]["p"] < 0.05
    assert "ANOVA: F(1, 6)" in run(*both).stdout


def test_a_command_is_fitted_in_each_fold_without_the_test_labels(calls, tmp_path):
    (script := tmp_path / "fit.py").write_text(
        "import sys, pathlib\n"
        "train, test, out, log = map(pathlib.Path, sys.argv[1:5])\n"
        "seen, asked = ({path.stem for path in side.glob('*.flac')} for side in (train, test))\n"
        "assert seen and not seen & asked and list(train.glob('call*.csv')) and not list(test.glob('call*.csv'))\n"
        'line = \'{"type": "laughter.end", "stream": "%s", "start_s": 0, "peak_s": 1, "end_s": 3}\\n\'\n'
        "out.write_text(''.join(line % name for name in asked))\n"
        "log.open('a').write(sys.argv[5] + ' ')\n"
    )
    command = shlex.join(
        [sys.executable, str(script), "{train}", "{test}", "{detections}", f"{tmp_path}/log", "{seed}"]
    )
    result = figures(calls, "--fit", command, "--folds", 2, "--repeats", 2)
    assert result["hits"] == 4 and [fold["hits"] for fold in result["folds"]] == [2] * 4
    assert (tmp_path / "log").read_text().split() == ["0", "1", "2", "3"]
    failing = shlex.join([sys.executable, "-c", "exit(3)", "{model}"])
    assert "ended with status 3" in run(calls, "--fit", failing, fails=True).stderr


def test_a_command_may_write_a_model(talk):
    copy = [sys.executable, "-c", "import shutil, sys; shutil.copy(*sys.argv[1:])", str(SHIPPED["fast"]), "{model}"]
    fitted, plain = figures(talk, "--fit", shlex.join(copy), "--repeats", 1), figures(talk)
    assert fitted["by"] == plain["by"] and len(fitted["folds"]) == 2


def test_the_run_time_install_is_enough(talk):
    blocked = "import sys; sys.modules.update(dict.fromkeys(['scipy', 'matplotlib', 'torch', 'soundfile']))"
    command = [sys.executable, "-c", f"{blocked}; from streamlaugh.cli import main; main()", "evaluate", talk]
    assert "Threshold" in subprocess.check_output([*command, "--sweep"], text=True)
    refusal = subprocess.run([*command, "--plots", talk], text=True, capture_output=True)
    assert refusal.stderr == "Error: --plots needs matplotlib: pip install 'streamlaugh[analysis]'\n"


START = '{"type": "laughter.start", "stream": "call0.flac", "id": 1, "emitted_s": 1}\n'
END = '{"type": "laughter.end", "stream": "call0.flac", "id": 1, "start_s": 0, "peak_s": 1, "end_s": 2}\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (START + END[:-9], "line 2: not an event"),
        (START + END.replace('"peak_s": 1', '"peak_s": NaN'), "line 2: not an event"),
        (START + END.replace("peak_s", "top"), "line 2: the event has no 'peak_s'"),
        (START, "this start has no end"),
        (END.replace("call0", "other"), "no labelled recording is called 'other.flac'"),
        (END.replace('"start_s": 0', '"start_s": 900'), "it starts at 900 s, but call0 lasts 60.00 s"),
        (END + END.replace("call0", "day2/call0"), "line 2: call0.flac and day2/call0.flac would both be"),
        ('{"type": "error", "stream": "call1.flac", "message": "truncated"}', "detection failed"),
    ],
)
def test_broken_detections_never_look_like_misses(calls, tmp_path, text, message):
    (path := tmp_path / "events.jsonl").write_text(text)
    assert message in run(calls, "--detections", path, fails=True).stderr


def test_a_score_is_not_taken_for_a_peaks_time(calls, tmp_path):
    (path := tmp_path / "found.csv").write_text("file,start,end,peak\ncall0,0,2,2.001\ncall0,30,33,0.93\n")
    assert "line 3: the peak, 0.93, must be a time" in run(calls, "--detections", path, fails=True).stderr


def test_a_folder_with_nothing_to_read_is_not_a_tool_that_found_nothing(calls, tmp_path):
    (tmp_path / "call0.jsonl").write_text(START + END)
    assert "no label files here" in run(calls, "--detections", tmp_path, fails=True).stderr


def test_errors_may_go_to_an_empty_file_or_an_earlier_list(calls, found, tmp_path):
    (path := tmp_path / "errors.csv").touch()
    for _ in range(2):
        run(calls, "--detections", found, "--errors", path, "--bootstrap", 0)
        assert path.read_text().count("miss,") == 4


@pytest.fixture(scope="module")
def recordings(calls):
    return labelled_recordings(calls)


@settings(max_examples=200)
@given(st.integers(0, len(START + END)), st.integers(0, 12), st.text('{}[]":,-e9 \n', max_size=4))
def test_damaged_events_are_read_or_refused(recordings, tmp_path_factory, place, length, junk):
    path = tmp_path_factory.getbasetemp() / "damaged.jsonl"
    path.write_text((START + END)[:place] + junk + (START + END)[place + length :])
    try:
        assert read_detections(path, recordings, "laughter", lambda _: None).keys() <= {"call0"}
    except LabelError as error:
        assert "damaged.jsonl, line" in str(error)


def test_slips_are_pointed_out(calls, found):
    assert "no speaker, sex or role is called 'nobody'" in run(calls, "--side", "nobody", fails=True).stderr
    assert "nothing is labelled filler" in run(calls, "--detections", found, "--cue", "filler").stderr
    assert "need a --model" in run(calls, "--detections", found, "--threshold", 0.3, fails=True).stderr
    assert "needs a --model" in run(calls, "--detections", found, "--channels", 1, fails=True).stderr
    assert "not a list of errors" in run(calls, "--errors", calls / "call0.csv", fails=True).stderr


def test_a_file_whose_name_is_not_text_is_imported_and_scored(talk, tmp_path):
    (source := tmp_path / "source").mkdir()
    audio = shutil.copy(talk / "a.flac", source / os.fsdecode(b"caf\xe9.flac"))
    audio.with_suffix(".csv").write_text(HEADER + "0,0.2,laughter,ann,F\n7.81,8.86,laughter,ann,F\n")
    (events := tmp_path / "events.jsonl").write_text("\n".join(each.to_json() for each in streamlaugh.detect(audio)))
    result = run(source, "--detections", events, "--errors", tmp_path / "errors.csv", "--format", "json")
    assert json.loads(result.stdout)["hits"] == 1 and "miss" in (tmp_path / "errors.csv").read_text()

    CliRunner().invoke(main, ["import", "labels", str(source), str(tmp_path / "out")], catch_exceptions=False)
    (imported,) = labelled_recordings(tmp_path / "out")
    assert (imported.name, imported.speakers["ann"].sex) == ("caf%E9", "female")


def test_a_label_that_the_outputs_encoding_lacks_is_escaped(talk, tmp_path):
    (source := tmp_path / "source").mkdir()
    shutil.copy(talk / "a.flac", source)
    (source / "a.csv").write_text("start,end,label\n0,9,смех\n", "utf-8")
    for arguments in (["evaluate", source], ["import", "labels", source, tmp_path / "out"]):
        command = [sys.executable, "-m", "streamlaugh", *arguments]
        assert rb"\u0441" in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})


def test_a_place_that_cannot_be_written_is_refused_before_the_work(talk):
    for option, path in (("--errors", talk / "missing" / "errors.csv"), ("--plots", talk / "a.csv" / "plots")):
        result = run(talk, option, path, fails=True)
        assert not result.stdout and str(path) in result.stderr
