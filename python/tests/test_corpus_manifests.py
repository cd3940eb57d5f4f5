"""Manifests as people save them, and the manifest of results."""

import csv
import json

import anechoic
import pytest
from anechoic.corpus import restore_corpus
from corpus_helpers import QUICK, counts, record, rows, work_in_process

CLEAN = 'path,text\nclips/é.wav,"yes, no; maybe"\nclips/b.wav,two\n'
LINES = '{"path": "clips/é.wav", "text": "yes, no; maybe"}\n{"path": "clips/b.wav", "text": "two"}\n'


@pytest.fixture
def run(monkeypatch, tmp_path):
    work_in_process(monkeypatch)
    record(tmp_path / "clips/é.wav", 1)
    record(tmp_path / "clips/b.wav", 2)

    def run(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return restore_corpus(tmp_path / name, tmp_path / "out", **QUICK, **options)

    return run


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "\ufeff" + CLEAN.replace("\n", "\r\n").replace("/", "\\")),
        ("a.csv", CLEAN.replace("\n", "\r")),
        ("a.CSV", 'sep=;\n Path ;text;;\nclips/é.wav;"yes, no; maybe";;\n;;;\n.\\clips\\b.wav ;two;;\n;;;\n\n'),
        ("a.csv", 'My corpus,\n\ntext, Audio Filepath\n"yes, no; maybe", "clips/é.wav"\ntwo, clips/b.wav'),
        ("a.tsv", "path\ttext\nclips/é.wav\tyes, no; maybe\nclips/b.wav\ttwo\nclips/b.wav\ttwo\n"),
        ("a.jsonl", LINES),
        ("a.json", "\ufeff" + LINES.replace("\n", "\r\n\r\n").replace("/", "\\\\").replace("path", "FILE")),
    ],
)
def test_a_manifest_reads_the_same_however_it_was_saved(run, name, content):
    clean = rows(run("clean.csv", CLEAN))
    assert [(row["error"], row["text"]) for row in clean] == [(None, "yes, no; maybe"), (None, "two")]
    assert rows(run(name, content)) == clean


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", CLEAN.encode("cp1252"), "line 2 is not UTF-8"),
        ("a.csv", CLEAN.encode("utf-16"), "not UTF-8"),
        ("a.csv", "clips/b.wav,two\n", "no column is called path"),
        ("a.csv", "path,file\na,b\n", "both 'path' and 'file'"),
        ("a.csv", "path,text,text\na,b,c\n", "two columns are called 'text'"),
        ("a.csv", "path,text\nclips/b.wav,yes, no\n", "line 2 has more cells"),
        ("a.csv", 'path,text\nclips/b.wav,"yes\nclips/é.wav,no\n', "line 2 has a quote"),
        ("a.csv", "path\n", "no recordings"),
        ("a.jsonl", LINES + '{"path": "clips\\c.wav"}', "line 3 is not JSON"),
        ("a.jsonl", '{"name": "clips/b.wav"}', "no column is called path"),
        ("a.json", '[{"path": "clips/b.wav"}]', "line 1 begins a JSON array"),
    ],
)
def test_an_unclear_manifest_is_refused_with_the_cause(run, tmp_path, name, content, cause):
    with pytest.raises(anechoic.InputError, match=cause):
        run(name, content)
    assert not (tmp_path / "out").exists()


def test_quotes_in_a_tab_separated_transcript_are_text(run, tmp_path):
    content = 'clip\tsentence\nb.wav\t"Go," she said.\né.wav\t"Never closed\n'
    summary = run("a.tsv", content, root=tmp_path / "clips", column="clip")
    assert [row["sentence"] for row in rows(summary)] == ['"Go," she said.', '"Never closed']
    assert counts(summary) == (2, 0, 0)


def test_other_columns_are_kept_and_segments_share_one_restoration(run):
    more = {"tags": ["a", 1], "from": "https://example.org/watch?v=1", "link": "https://me:pw@example.org/a?sig=x"}
    lines = [{"audio_filepath": "clips/b.wav", "offset": offset, "duration": 0.1, **more} for offset in (0, 0.1)]
    summary = run("a.jsonl", "\n".join(map(json.dumps, lines)))
    first, second = rows(summary)
    assert counts(summary) == (1, 0, 0) and first | {"offset": 0.1} == second
    assert (first["duration"], first["input_duration"], first["tags"]) == (0.25, 0.1, ["a", 1])
    assert (first["from"], first["link"]) == (more["from"], "https://example.org/a")


def test_text_in_csv_results_is_no_formula(run, tmp_path):
    line = {"path": "clips/b.wav", "=a": "=1+1", "b": " @SUM(1)", "c": "-3.5", "d": "-1+2", "e": "plain"}
    summary = run("a.jsonl", json.dumps(line), results=tmp_path / "results.csv")
    with open(summary.results, newline="", encoding="utf-8") as file:
        (row,) = csv.DictReader(file)
    assert [row[name] for name in ("'=a", *"bcde")] == ["'=1+1", "' @SUM(1)", "-3.5", "'-1+2", "plain"]
    assert float(row["level_db_before"]) < 0 and row["error"] == "" and row["results_version"] == "1"
    assert json.loads(row["options"])["method"] == "wiener"
