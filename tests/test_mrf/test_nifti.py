"""NIfTI files, checked against what nibabel writes and reads."""

import gzip
import json
from pathlib import Path

import nibabel
import numpy as np
import pytest
from click.testing import CliRunner

import mrf
from mrf.cli import main

AFFINE = np.array([[0, -0.8, 0, 31], [0.5, 0, 0, -7], [0, 0, 2.0, 5], [0, 0, 0, 1]])
BALL = np.linalg.norm(np.indices((24, 20, 18)).T - [12, 10, 9], axis=-1).T < 6
NOISY = (100 * BALL + np.random.default_rng(0).normal(200, 15, BALL.shape)).astype(np.int16)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, values, affine=AFFINE, kind=nibabel.Nifti1Image):
    image = kind(values, affine)
    image.set_qform(affine, "scanner")
    image.header.set_xyzt_units("mm", "sec")
    image.header["cal_max"] = 500
    image.to_filename(name)


def run(line):
    return CliRunner().invoke(main, line.split())


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
@pytest.mark.parametrize(
    "shape", [(5, 4), (5, 4, 3), (5, 4, 1), (5, 4, 3, 1), (5, 4, 3, 2), (5, 4, 3, 1, 2)]
)
def test_a_copy_has_the_same_values_shape_and_place(kind, name, shape):
    values = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    save(name, values, kind=kind)
    mrf.write_image(f"copy_{name}", mrf.read_picture(name))
    old, new = nibabel.load(name), nibabel.load(f"copy_{name}")
    assert type(new) is kind
    np.testing.assert_array_equal(new.dataobj, values, strict=True)
    np.testing.assert_array_equal(new.affine, old.affine)
    np.testing.assert_array_equal(new.get_qform(), old.get_qform())
    assert new.header["qform_code"] == 1


def test_slices_come_first_with_their_sizes_and_the_slope_applied():
    image = nibabel.Nifti1Image(NOISY, AFFINE, nibabel.Nifti1Header(endianness=">"))
    image.header.set_slope_inter(0.5, 10)
    image.to_filename("a.nii")
    picture = mrf.read_picture("a.nii")
    np.testing.assert_array_equal(picture.array, NOISY.T * 0.5 + 10)
    assert (picture.slice_spacing, picture.pages[0].pixel_size) == (2.0, (0.8, 0.5))


def test_colour_and_the_voxel_size_pass_through_other_formats():
    photo = np.random.default_rng(0).integers(0, 256, (6, 7, 3), np.uint8)
    mrf.write_image("photo.nii", photo)
    np.testing.assert_array_equal(mrf.read_image("photo.nii"), photo, strict=True)
    save("a.nii", NOISY)
    mrf.write_image("a.tif", mrf.read_picture("a.nii"))
    mrf.write_image("b.nii", mrf.read_picture("a.tif"))
    back = nibabel.load("b.nii")
    np.testing.assert_array_equal(back.dataobj, NOISY)
    assert back.header.get_zooms() == pytest.approx((0.5, 0.8, 2.0))
    assert back.header.get_xyzt_units()[0] == "mm"


def test_a_folder_is_segmented_in_place_in_the_world():
    Path("in").mkdir()
    save("in/head.nii.gz", NOISY)
    done = run("segment in -o out --labels 3 --method mean_field --probability out --json")
    assert json.loads(done.stdout)[0]["processed_as"] == "volume"
    labels, probability = (nibabel.load(f"out/head{end}.nii.gz") for end in ("", "_probability"))
    same = mrf.segment(NOISY.T, 3, spacing=(2, 0.8, 0.5), method="mean_field")
    np.testing.assert_array_equal(labels.dataobj, same.labels.T)
    assert probability.shape == (*BALL.shape, 3)
    for each in (labels, probability):
        np.testing.assert_allclose(each.affine, AFFINE, rtol=1e-6)
        assert each.header["cal_max"] == 0


@pytest.mark.parametrize("line", ["corrupt --sigma 5", "denoise --kind binary", "binarize --pages"])
def test_every_command_keeps_the_affine(line):
    save("a.nii.gz", NOISY[..., 8:10])
    done = run(f"{line} a.nii.gz -o b.nii.gz")
    assert done.exit_code == 0, done.output
    assert nibabel.load("b.nii.gz").shape == (24, 20, 2)
    np.testing.assert_allclose(nibabel.load("b.nii.gz").affine, AFFINE, rtol=1e-6)


def test_a_mirrored_mask_is_refused():
    save("a.nii", NOISY)
    save("mask.nii", BALL.astype(np.uint8), AFFINE * [-1, 1, 1, 1])
    assert (
        "has axes PLS, but the image has ALS"
        in run("segment a.nii --mask mask.nii -o b.nii").stderr
    )


def test_damage_is_named():
    save("a.nii", NOISY)
    whole = Path("a.nii").read_bytes()
    packed = bytearray(gzip.compress(whole, 0))
    packed[2000] ^= 1
    for data in (whole[:-10], gzip.compress(whole)[:-500], packed):
        Path("bad.nii.gz").write_bytes(data)
        with pytest.raises(ValueError, match=r"bad\.nii\.gz is damaged"):
            mrf.read_image("bad.nii.gz")
