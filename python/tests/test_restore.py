import shutil
from pathlib import Path

import anechoic
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal


@pytest.mark.parametrize("method", anechoic.methods())
@pytest.mark.filterwarnings("ignore::anechoic.Note")
def test_every_method_equals_the_command(method, microphones, command):
    heard = microphones[:2, :32000]
    anechoic.save("pair.wav", heard, 16000)
    command(f"restore pair.wav -o out.wav --method {method}")
    restored = anechoic.restore(heard, 16000, method=method)
    assert not np.array_equal(restored, heard)
    assert_array_equal(restored, anechoic.load("out.wav")[0], strict=True)


def test_options_reach_the_method(microphones, command):
    anechoic.save("array.wav", microphones, 16000)
    command("restore array.wav -o out.wav --method wpe --array --taps 5 --psd-context 1 --reverb 6")
    options = {"array": np.True_, "taps": np.int64(5), "psd_context": 1, "reverb": np.float32(6), "window": None}
    merged = anechoic.restore(microphones, 16e3, method="wpe", threads=1, **options)
    assert_array_equal(merged, anechoic.load("out.wav")[0][None], strict=True)


@pytest.mark.filterwarnings("ignore::anechoic.Note")
def test_a_recording_among_the_options_may_be_a_path_or_an_array(speech, command):
    hiss = np.random.default_rng(0).normal(0, 0.01, 32000).astype(np.float32)
    anechoic.save("hiss.wav", hiss, 16000)
    command("restore talk.wav -o out.wav --method hmm --noise-sample hiss.wav")
    for sample in ["hiss.wav", Path("hiss.wav"), hiss, (hiss, 16000)]:
        assert_array_equal(
            anechoic.restore(speech, 16000, method="hmm", noise_sample=sample), anechoic.load("out.wav")[0]
        )


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f4", "f8", "i1", "u1", "i2", ">i2", "u2", "i4", "i8"])
def test_no_removal_returns_any_type_exactly(dtype, speech):
    if np.dtype(dtype).kind == "f":
        audio = (speech / np.float64(3)).astype(dtype)
    else:
        limits = np.iinfo(dtype)
        low, high = max(limits.min, -(2**40)), min(limits.max, 2**40)
        audio = np.append(np.random.default_rng(0).integers(low, high, 8000), [low, high]).astype(dtype)
    with pytest.warns(anechoic.Note, match="unchanged"):
        assert_array_equal(anechoic.restore(audio, 16000, reverb=0, noise=0), audio, strict=True)


@pytest.mark.parametrize(("dtype", "scale"), [("f8", 1), ("i2", 2**15), ("i4", 2**31), ("i8", 2**15)])
def test_other_types_and_scales_give_the_same_sound(dtype, scale, speech):
    restored = anechoic.restore((speech * scale).astype(dtype), 16000)
    assert restored.dtype == dtype
    assert_allclose(restored / scale, anechoic.restore(speech, 16000), atol=1e-4)


def test_any_layout_in_memory_gives_the_same_result(microphones):
    heard = microphones[:, :16000].copy()
    unaligned = np.frombuffer(b"\0" + heard.tobytes(), np.float32, offset=1).reshape(heard.shape)
    layouts = [np.asfortranarray(heard), heard.repeat(2, 1)[:, ::2], heard[::-1, ::-1].copy()[::-1, ::-1], unaligned]
    expected = anechoic.restore(heard, 16000, method="wiener")
    for layout in layouts:
        assert_array_equal(anechoic.restore(layout, 16000, method="wiener"), expected)
        assert_array_equal(layout, microphones[:, :16000])
    twins = anechoic.restore(np.broadcast_to(heard[0], (2, 16000)), 16000, method="wiener")
    assert_allclose(twins[1], anechoic.restore(heard[0].tolist(), 16000, method="wiener"), atol=1e-6)


@pytest.mark.parametrize("shape", [(0,), (1,), (1, 0), (2, 0), (2, 1), (1, 100)])
@pytest.mark.filterwarnings("ignore::anechoic.Note")
def test_tiny_audio_keeps_its_shape(shape):
    restored = anechoic.restore(np.full(shape, 0.1), 16000)
    assert restored.shape == shape and np.isfinite(restored).all()


def test_a_note_points_at_the_caller(speech):
    damaged = np.append(speech[:8000], np.nan)
    with pytest.warns(anechoic.Note, match="not finite") as notes:
        assert np.isfinite(anechoic.restore(damaged, 16000, method="wiener")).all()
    assert notes[0].filename == __file__


def test_restore_file_equals_the_command(repository, command):
    shutil.copy(repository / "samples/room.flac", "a.flac")
    [expected] = command("restore a.flac --start 1 --duration 2 --noise 9 --residual removed.wav --json")
    files = {path: Path(path).read_bytes() for path in ["a.restored.flac", "removed.wav"]}
    with pytest.raises(FileExistsError, match="force=True"):
        anechoic.restore_file("a.flac")
    for path in files:
        Path(path).write_bytes(b"old")
    record = anechoic.restore_file(Path("a.flac"), start=1, duration=2, noise=9, residual="removed.wav", force=True)
    assert record == expected
    assert files == {path: Path(path).read_bytes() for path in files}


def test_naming_foretells_the_command(speech, command):
    names = ["a.wav", "a.opus", "b/c.FLAC", "b/d.restored.wav", ".hidden/e.wav", "b/.f.wav"]
    for name in names:
        Path("tapes", name).parent.mkdir(parents=True, exist_ok=True)
        anechoic.save(Path("tapes", name), speech[:4000], 16000)
    assert [name for name in [*names, "notes.txt"] if anechoic.naming.is_input(name)] == names[:3]
    stems = anechoic.naming.stems("tapes", "clean.v2")
    foretold = {path: f"{stem}.{anechoic.naming.extension(path)}" for path, stem in stems}
    records = command("restore tapes -o clean.v2 --method wiener --json")
    assert len(foretold) == 3 and foretold == {record["file"]: record["output"] for record in records}
