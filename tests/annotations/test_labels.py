import contextlib
import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from praatio import textgrid
from pympi.Elan import Eaf

from streamlaugh.annotations.formats import source
from streamlaugh.annotations.labels import Label, in_order, read_labels, write_labels
from streamlaugh.errors import LabelError

LABELS = [Label(2.13, 9.2, "speech", "José"), Label(62.5, 63.125, "laughter", "Ann Lee")]
CLEAN = "start,end,label,speaker\n2.13,9.2,speech,José\n62.5,63.125,laughter,Ann Lee\n"
SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN.replace("62.5,63.125", '"62,5","63,125"').replace("2.13,9.2", '"2,13","9,2"'),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows lines": CLEAN.replace("\n", "\r\n"),
    "old Mac lines": CLEAN.replace("\n", "\r"),
    "letter case": CLEAN.replace("start,end,label", "START,End,Label").replace("laughter", "LAUGHTER"),
    "spelling": CLEAN.replace("laughter", "[Laughs]"),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "title": 'Laughs, "first" pass\nsep=,\n\n' + CLEAN,
    "spaces": CLEAN.replace(",", " , "),
    "clock": CLEAN.replace("62.5,63.125", "1:02.5,00:01:03.125"),
    "units": CLEAN.replace("62.5,63.125", "62.5 s,63125ms"),
    "joined files": CLEAN.replace("José\n", "José\nstart,end,label,speaker\n# second half\n"),
    "other columns": "Who,Note,Onset (s),Duration,Class\nAnn Lee,,62.5,0.625,laugh\nJosé,loud,2.13,7.07,speech\n",
    "milliseconds": "start_ms,end_ms,label,speaker\n2130,9200,speech,José\n62500,63125,laughter,Ann Lee\n",
}


def saved(folder, name, content):
    (path := folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def praat_file(folder, form="long_textgrid"):
    grid = textgrid.Textgrid(0, 70)
    for label in LABELS:
        grid.addTier(textgrid.IntervalTier(label.speaker, [(label.start_s, label.end_s, label.label)], 0, 70))
    grid.save(str(path := folder / "a.TextGrid"), form, includeBlankSpaces=True)
    return path


def elan_file(folder):
    document = Eaf()
    for number, label in enumerate(LABELS):
        document.add_tier(f"tier {number}", part=label.speaker)
        document.add_annotation(f"tier {number}", round(label.start_s * 1000), round(label.end_s * 1000), label.label)
    document.to_file(str(path := folder / "a.eaf"))
    return path


@pytest.mark.parametrize("way", SAVED)
def test_tables_as_people_save_them(tmp_path, way):
    assert read_labels(saved(tmp_path, "a.CSV", SAVED[way])) == LABELS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "line 1: no header"),
        ("1,2,laughter\n", "line 1: no header"),
        ("start,end,end,label\n", "line 1: two columns are called 'end'"),
        (CLEAN.encode("cp1252"), "line 2: not UTF-8"),
        ("title\nstart,end,label\n\n1,soon,laughter\n", "line 4: 'soon' is not a time"),
        ("start,end,label\n#DIV/0!,2,laughter\n", "line 2: '#DIV/0!' is not a time"),
        ("start,end,label\nnan,2,laughter\n", "line 2: 'nan' is not a time"),
        ("start,end,label\n1,1e999,laughter\n", "line 2: '1e999' is not a time"),
        ("start,end,label\n1,1e308,laughter\n", "line 2: '1e308' is not a time"),
        ("start,end,label\n1,1:75,laughter\n", "line 2: '1:75' is not a time"),
        ("start,end,label\n1,,laughter\n", "line 2: there is no end time"),
        ("start,end,label\n1,5,2,5,laughter\n", "line 2: more cells than the header"),
        ("start;end;label\n1,5;2;laughter\n3;1.234;laughter\n", "line 3: the times mix decimal marks"),
        ("start,end,label\n3,2,laughter\n", "line 2: it ends at 2 s, before it starts"),
        ("start,end,label\n-1,2,laughter\n", "line 2: it starts at -1 s, before the audio"),
        ("start,end,label\n1,2,\n", "line 2: it has no label"),
        ('start,end,label\n1,2,"laughter\n3,4,laughter\n', "line 2: a quotation mark"),
        ("start,end,label\n1,2,laughter\n3,101,laughter\n", "line 3: it ends at 101 s, past the end of the audio"),
        ("file,start,end,label\na,1,2,laughter\nb,1,2,laughter\n", "line 3: this table names several recordings"),
    ],
)
def test_a_fault_names_its_file_line_and_cause(tmp_path, content, message):
    with pytest.raises(LabelError, match=f"a.csv, {message}"):
        read_labels(saved(tmp_path, "a.csv", content), duration_s=100)


@pytest.mark.parametrize("form", ["long_textgrid", "short_textgrid"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
def test_textgrid(tmp_path, form, encoding):
    text = praat_file(tmp_path, form).read_text("utf-8")
    assert read_labels(saved(tmp_path, "b.textgrid", text.replace("\n", "\r\n").encode(encoding))) == LABELS


def test_a_tier_named_for_a_class_gives_it_to_its_marks(tmp_path):
    grid = textgrid.Textgrid(0, 9)
    grid.addTier(textgrid.IntervalTier("Laughs", [(1, 2, 'a "big"\none')], 0, 9))
    grid.addTier(textgrid.PointTier("Bo", [(5, "Door  slam")], 0, 9))
    grid.save(str(path := tmp_path / "a.TextGrid"), "long_textgrid", includeBlankSpaces=True)
    assert read_labels(path) == [Label(1, 2, "laughter"), Label(5, 5, "door slam", "Bo")]


def test_a_textgrid_that_is_cut_short_or_miscounted_is_refused(tmp_path):
    lines = praat_file(tmp_path).read_text("utf-8").splitlines(keepends=True)
    with pytest.raises(LabelError, match=r"line 30: expected a number .* the end of the file"):
        read_labels(saved(tmp_path, "b.TextGrid", "".join(lines[:30])))
    with pytest.raises(LabelError, match="expected no more"):
        read_labels(saved(tmp_path, "b.TextGrid", "".join(lines).replace("size = 2", "size = 1")))


def test_elan(tmp_path):
    assert read_labels(elan_file(tmp_path)) == LABELS


def test_elan_dependent_tiers_and_media_offset(tmp_path):
    document = Eaf()
    document.add_linked_file("a.wav", time_origin=500)
    document.add_linguistic_type("note", "Symbolic_Association", timealignable=False)
    document.add_tier("turns")
    document.add_tier("kinds", "note", "turns", part="Ann")
    document.add_annotation("turns", 1000, 2000, "")
    document.add_ref_annotation("kinds", "turns", 1500, "laugh")
    document.to_file(str(path := tmp_path / "a.eaf"))
    assert read_labels(path) == [Label(1.5, 2.5, "laughter", "Ann")]


def test_elan_that_is_cut_short_is_refused(tmp_path):
    with pytest.raises(LabelError, match=r"b.eaf: broken XML: .*line \d+"):
        read_labels(saved(tmp_path, "b.eaf", elan_file(tmp_path).read_bytes()[:-300]))


def test_audacity(tmp_path):
    text = '2,130000\t9,200000\tJosé: speech\n\\\t100,0\t4000,0\n\n"62,5"\t"63,125"\t"Ann Lee: Laugh"\n'
    assert read_labels(saved(tmp_path, "a.txt", text)) == LABELS
    assert read_labels(saved(tmp_path, "a.txt", SAVED["tabs"].encode("utf-16"))) == LABELS
    with pytest.raises(LabelError, match=r"a\.txt, line 2: '#REF!' is not a time"):
        read_labels(saved(tmp_path, "a.txt", "1\t2\tlaugh\n#REF!\t4\tlaugh\n"))


@pytest.mark.parametrize("line", ["1\t2\tBo:laugh", "1\t2\tBo:\xa0laugh", " 1 \t\t2\t Bo: laugh", "1  2 Bo: laugh\t"])
def test_audacity_lines_as_people_type_them(tmp_path, line):
    assert read_labels(saved(tmp_path, "a.txt", line)) == [Label(1, 2, "laughter", "Bo")]


def test_a_space_in_a_time_does_not_make_two_times_of_it(tmp_path):
    with pytest.raises(LabelError, match="line 1: '1 234,5' is not a time"):
        read_labels(saved(tmp_path, "a.txt", "1 234,5\t1 236\tlaugh\n"))


def test_other_and_oversized_files_are_refused(tmp_path, monkeypatch):
    with pytest.raises(LabelError, match="label files end in"):
        read_labels(tmp_path / "a.xlsx")
    monkeypatch.setattr(source, "MAX_BYTES", 10)
    with pytest.raises(LabelError, match="too large"):
        read_labels(saved(tmp_path, "a.csv", CLEAN))


NAMES = st.text("ab=+-@'\",;é#", min_size=1, max_size=5)


@given(st.lists(st.tuples(st.floats(0, 1e5), st.floats(0, 10), NAMES, st.none() | NAMES)))
def test_written_labels_read_back_and_hold_no_formula(tmp_path_factory, rows):
    labels = in_order(Label(start, start + length, name, who) for start, length, name, who in rows)
    write_labels(path := tmp_path_factory.mktemp("labels") / "a.csv", labels)
    assert read_labels(path) == labels
    assert not any(cell[:1] == "=" for row in csv.reader(path.read_text("utf-8").splitlines()) for cell in row)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    paths = saved(folder, "a.csv", CLEAN), saved(folder, "a.txt", "1.5\t2\tlaugh\n3\t4\tspeech\n")
    return {path: path.read_bytes() for path in (*paths, praat_file(folder), elan_file(folder))}


@settings(max_examples=400)
@given(st.integers(0, 3), st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), st.binary(max_size=3)), max_size=4))
def test_damaged_files_give_sound_labels_or_a_message(samples, kind, edits):
    path, data = list(samples.items())[kind]
    for share, length, junk in edits:
        place = int(share * len(data))
        data = data[:place] + junk + data[place + length :]
    path.write_bytes(data)
    with contextlib.suppress(LabelError):
        assert all(0 <= label.start_s <= label.end_s <= 100.1 and label.label for label in read_labels(path, 100))
