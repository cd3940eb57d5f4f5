"""The corpus runner's names, results, resuming and refusals, without a cluster."""

import json
import os
import shutil
import subprocess
import sys
import zipfile

import anechoic
import numpy as np
import pytest
from anechoic.corpus import _cluster, _locations, _plan, _storage, restore_corpus
from anechoic.corpus.__main__ import main
from corpus_helpers import QUICK, SAMPLE, assert_restored, counts, record, rows, shown_files, work_in_process


@pytest.fixture(autouse=True)
def in_process(monkeypatch, tmp_path):
    work_in_process(monkeypatch)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def corpus(tmp_path):
    for seed, name in enumerate(["a.wav", "b.flac", "deep/c.wav"]):
        record(tmp_path / "in" / name, seed)
    return tmp_path / "in"


def listing(tmp_path, *paths):
    manifest = tmp_path / "list.jsonl"
    manifest.write_text("".join(json.dumps({"path": str(path)}) + "\n" for path in paths))
    return manifest


def test_a_folder_is_mirrored_and_a_bad_file_is_recorded(corpus, tmp_path):
    (corpus / "bad.wav").write_text("not audio")
    (corpus / "notes.txt").write_text("not listed")
    record(corpus / ".hidden.wav")
    record(corpus / "a.restored.wav")
    summary = restore_corpus("in", "out", **QUICK, noise=9)
    assert counts(summary) == (3, 0, 1)
    assert shown_files(tmp_path / "out") == ["a.wav", "b.flac", "deep/c.wav", "results.jsonl"]
    first, second, bad, third = rows(summary)
    assert bad["error"] and bad["output"] is None and summary.failures == [(str(corpus / "bad.wav"), bad["error"])]
    for row in (first, second, third):
        assert_restored(row["file"], row["output"], tmp_path, **QUICK, noise=9)
        assert (row["error"], row["duration"], row["rate"], row["results_version"]) == (None, 0.25, 8000, 1)
        assert (row["version"], row["model"], row["options"]["noise"]) == (anechoic.__version__, None, 9)
        assert row["floor_db_before"] == pytest.approx(-40, abs=1)
        assert row["level_db_before"] == pytest.approx(10 * np.log10(0.6 * 0.3**2 / 2), abs=0.2)
        assert row["floor_db_after"] < row["floor_db_before"] - 3


def test_buried_speech_is_flagged_and_plain_speech_is_not(tmp_path):
    audio, rate = anechoic.load(SAMPLE)
    audio = audio[: 4 * rate]
    noise = np.random.default_rng(0).standard_normal(audio.size) * audio.std()
    (tmp_path / "in").mkdir()
    for name, samples in {"buried": 0.3 * audio + noise, "plain": audio, "silent": 0 * audio}.items():
        anechoic.save(f"in/{name}.wav", samples, rate)
    summary = restore_corpus("in", "out", **QUICK)
    assert [row["speech_loss"] for row in rows(summary)] == [True, False, False]
    assert summary.flagged == 1


def test_analysis_is_added_without_restoring_again(tmp_path):
    manifest = listing(tmp_path, SAMPLE)
    assert rows(restore_corpus(manifest, "out", **QUICK))[0]["t60_before"] is None
    for output, expected in (("out", (0, 1, 0)), ("new", (1, 0, 0))):
        summary = restore_corpus(manifest, output, analyze=True, **QUICK)
        (row,) = rows(summary)
        assert counts(summary) == expected
        assert row["t60_before"] == anechoic.analyze_file(SAMPLE)["t60"]
        assert row["snr_db_after"] == anechoic.analyze_file(row["output"])["snr_db"]


def test_only_what_changed_is_done_again(corpus, tmp_path, monkeypatch):
    first = rows(restore_corpus("in", "out", **QUICK, noise=9))
    written = (tmp_path / "out/a.wav").stat().st_mtime_ns
    os.utime(corpus / "a.wav")
    again = restore_corpus("in", "out", **QUICK, noise="9.0", channels="auto")
    assert counts(again) == (0, 3, 0) and rows(again) == first
    assert (tmp_path / "out/a.wav").stat().st_mtime_ns == written

    before = (corpus / "a.wav").stat()
    record(corpus / "a.wav", seed=7)
    os.utime(corpus / "a.wav", ns=(before.st_atime_ns, before.st_mtime_ns))
    (tmp_path / "out/b.flac").unlink()
    assert counts(restore_corpus("in", "out", **QUICK, noise=9)) == (2, 1, 0)
    assert_restored(corpus / "a.wav", "out/a.wav", tmp_path, **QUICK, noise=9)

    assert counts(restore_corpus("in", "out", **QUICK, noise=3)) == (3, 0, 0)
    assert_restored(corpus / "a.wav", "out/a.wav", tmp_path, **QUICK, noise=3)
    monkeypatch.setattr(anechoic, "__version__", "99.0.0")
    assert counts(restore_corpus("in", "out", **QUICK, noise=3)) == (3, 0, 0)


def test_a_model_is_known_by_its_content(corpus, tmp_path):
    weights = (SAMPLE.parents[1] / "crates/anechoic/src/network/offline.safetensors").read_bytes()
    manifest = listing(tmp_path, "in/a.wav")
    assert rows(restore_corpus(manifest, "out"))[0]["model"].startswith("built-in:")
    changed = weights[:-2] + bytes([weights[-2] ^ 1]) + weights[-1:]
    for name, content, restored in (("one", weights, 1), ("other", weights, 0), ("other", changed, 1)):
        (tmp_path / name).write_bytes(content)
        summary = restore_corpus(manifest, "out", model=tmp_path / name)
        assert summary.restored == restored and rows(summary)[0]["model"].startswith("sha256:")


def test_a_copied_corpus_and_output_are_still_finished(corpus, tmp_path):
    restore_corpus("in", "out", **QUICK)
    shutil.copytree("in", "moved/in")
    shutil.copytree("out", "moved/out")
    summary = restore_corpus("moved/in", "moved/out", **QUICK)
    assert counts(summary) == (0, 3, 0) and rows(summary)[0]["output"] == str(tmp_path / "moved/out/a.wav")


@pytest.mark.parametrize("steps", range(7))
def test_a_death_at_any_step_of_writing_is_recovered_from(corpus, tmp_path, monkeypatch, steps):
    manifest = listing(tmp_path, "in/a.wav")
    restore_corpus(manifest, "out", **QUICK, noise=3)
    place, left = _storage.Storage.place, iter(range(steps))

    def mortal(*arguments):
        if next(left, None) is None:
            raise SystemExit
        place(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(_storage.Storage, "place", mortal)
        try:
            restore_corpus(manifest, "out", **QUICK, noise=9)
        except SystemExit:
            assert steps < 6
    assert counts(restore_corpus(manifest, "out", **QUICK, noise=9)) == ((1, 0, 0) if steps < 2 else (0, 1, 0))
    assert_restored(corpus / "a.wav", "out/in/a.wav", tmp_path, **QUICK, noise=9)


def test_files_of_others_are_never_replaced(corpus, tmp_path):
    mine = record(tmp_path / "out/a.wav", seed=9).read_bytes()
    summary = restore_corpus("in", "out", **QUICK)
    assert counts(summary) == (2, 0, 1) and "in the way" in summary.failures[0][1]
    edited = record(tmp_path / "out/b.flac", seed=8).read_bytes()
    assert counts(restore_corpus("in", "out", **QUICK, noise=3)) == (1, 0, 2)
    assert (tmp_path / "out/a.wav").read_bytes() == mine and (tmp_path / "out/b.flac").read_bytes() == edited

    record(tmp_path / "another/deep/c.wav", seed=5)
    assert "is the output of" in restore_corpus("another", "out", **QUICK).failures[0][1]
    assert_restored(corpus / "deep/c.wav", "out/deep/c.wav", tmp_path, **QUICK, noise=3)

    (tmp_path / "out/results.jsonl").write_text("my notes")
    with pytest.raises(anechoic.Error, match="results.jsonl is in the way"):
        restore_corpus("in", "out", **QUICK)
    assert (tmp_path / "out/results.jsonl").read_text() == "my notes"


def test_inputs_are_never_replaced(corpus, tmp_path):
    restore_corpus("in", "out", **QUICK)
    (tmp_path / "link").symlink_to("out")
    for given, output in (("in", "in"), ("in", "."), (listing(tmp_path, "in/a.wav", "link/a.wav"), "out")):
        with pytest.raises(anechoic.UsageError, match="holds the input"):
            restore_corpus(given, output, **QUICK)
    with pytest.raises(anechoic.UsageError, match="would replace the manifest"):
        restore_corpus("out/results.jsonl", "out", **QUICK)
    assert [counts(restore_corpus("in", "in/clean", **QUICK)) for _ in range(2)] == [(3, 0, 0), (0, 3, 0)]


def test_no_path_leads_out_of_the_output_folder(tmp_path):
    paths = ["a.wav", "../a.wav", "x/../../up/a.wav", tmp_path / "far/A.wav", "../.anechoic/a.wav"]
    for seed, path in enumerate(paths):
        record((tmp_path / "lists" / path).resolve(), seed)
    before = shown_files(tmp_path)
    summary = restore_corpus(listing(tmp_path / "lists", *paths), "out", **QUICK)
    assert counts(summary) == (5, 0, 0)
    assert [name for name in shown_files(tmp_path) if not name.startswith(("out/", "lists/list"))] == before
    for row in rows(summary):
        assert_restored(row["file"], row["output"], tmp_path, **QUICK)


def test_no_two_inputs_share_an_output_whatever_their_formats():
    names = ["a.wav", "a.flac", "a.mp3", "A.MP3", "a.mp3.flac", "a.mp3.wav", "a", ".a.wav", "b.wav", "b.mp3", "c.mp3"]
    jobs = _plan.jobs([f"/in/{name}" for name in names] + ["/a.wav", "s3://b.wav"], "/in")
    possible = [{job.output_name(extension).casefold() for extension in (".wav", ".flac")} for job in jobs]
    assert len(set().union(*possible)) == sum(map(len, possible))
    plain = _plan.jobs(["/in/a.flac", "/in/a.mp3", "/in/b.mp3"], "/in")
    assert [job.output_name(".flac") for job in plain] == ["a.flac", "a.mp3.flac", "b.flac"]


def test_rows_that_are_not_recordings_fail_alone(corpus, tmp_path):
    os.mkfifo("pipe.wav")
    summary = restore_corpus(
        listing(tmp_path, "gone.wav", "in", "pipe.wav", "", "C:\\a.wav", "in\b.flac", "in/a.wav"), "out", **QUICK
    )
    causes = ["no such file", "not an ordinary file", "not an ordinary file", "line 4", "Windows path", "backslash"]
    assert all(cause in row["error"] for cause, row in zip(causes, rows(summary), strict=False))
    assert counts(summary) == (1, 0, 6)


def test_an_archive_in_and_a_plain_file_system_out(corpus, tmp_path):
    with zipfile.ZipFile("corpus.zip", "w") as archive:
        for name in shown_files(corpus):
            archive.write(corpus / name, name)
    given, output = f"zip://::{tmp_path}/corpus.zip", f"memory://{tmp_path.name}/"
    summaries = [restore_corpus(given, output, results="results.jsonl", **QUICK) for _ in range(2)]
    assert list(map(counts, summaries)) == [(3, 0, 0), (0, 3, 0)]
    (tmp_path / "c.wav").write_bytes(_storage.Storage({}).read(output + "deep/c.wav"))
    assert_restored(corpus / "deep/c.wav", "c.wav", tmp_path, **QUICK)


def test_a_worker_that_cannot_see_the_output_folder_stops_the_run(corpus, monkeypatch):
    monkeypatch.setattr(_cluster, "call", lambda function: shutil.rmtree("out") or function())
    with pytest.raises(anechoic.Error, match="a worker cannot see"):
        restore_corpus("in", "out", **QUICK)


@pytest.mark.parametrize(
    ("url", "public"),
    [
        ("s3://KEY:se/cret@bucket/a.wav", "s3://bucket/a.wav"),
        ("ftp://me:p@ss@host:21/a.wav", "ftp://host:21/a.wav"),
        ("https://token@host/a b.wav?sig=x/y", "https://host/a b.wav"),
        ("zip://a.wav::sftp://me:pw@host/b.zip", "zip://a.wav::sftp://host/b.zip"),
        ("http://host:80/me@home.wav", "http://host:80/me@home.wav"),
        ("s3://bucket/why?.wav", "s3://bucket/why?.wav"),
    ],
)
def test_credentials_are_cut_from_urls(url, public):
    assert _locations.public(url) == public


def test_batches_cover_every_item_once_and_end_small():
    for count, cores in ((1, 1), (7, 64), (1000, 2)):
        batches = list(_cluster.batches(count, cores))
        assert [index for batch in batches for index in batch] == list(range(count))
        assert len(batches[-1]) == 1 and len(batches) <= 50


def test_the_command_reports_by_its_exit_status(corpus, capsys):
    command = ["in", "-o", "out", "-m", "wiener"]
    assert main([*command, "--noise", "9"]) == 0
    assert counts(restore_corpus("in", "out", **QUICK, noise=9)) == (0, 3, 0)
    (corpus / "bad.wav").touch()
    for arguments, status, message in (
        (command, 1, "3 restored, 0 finished earlier, 1 failed"),
        ([*command, "--taps", "5"], 2, "not an option of wiener"),
        ([*command, "--results", "r.xlsx"], 2, ".jsonl or .csv"),
        (["in/a.wav", "-o", "out"], 2, "expected a folder"),
        (["gone", "-o", "out"], 1, "gone: no such file"),
    ):
        assert main(arguments) == status
        assert message in capsys.readouterr().err


def test_ray_is_optional():
    script = """if True:
        import runpy, sys, anechoic
        assert not {"anechoic.corpus", "ray", "fsspec"} & set(sys.modules)
        sys.modules.update(ray=None, fsspec=None)
        runpy.run_module("anechoic.corpus", run_name="__main__")"""
    done = subprocess.run(
        [sys.executable, "-c", script, "in", "-o", "out"], capture_output=True, text=True, check=False
    )
    assert done.returncode == 1 and "pip install" in done.stderr and "Traceback" not in done.stderr
