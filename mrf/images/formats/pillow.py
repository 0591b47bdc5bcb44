"""JPEG, GIF, BMP and WebP, and the parts of PNG and TIFF that Pillow reads best."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image, ImageSequence

from mrf.images.picture import Page, Picture, UnreadableError, check_size
from mrf.images.pixels import as_bytes, from_cmyk, looked_up, needed_channels, palette_form, upright
from mrf.images.unread import unusual_jpeg

_PLUGINS = {b"\xff": "Jpeg", b"G": "Gif", b"B": "Bmp", b"R": "WebP"}  # by the first byte


def open_image(path: Path, plugin: str) -> Image.Image:
    """Read a header. `Image.open` would apply Pillow's limit on pixels, which a large scan passes.

    It would also take a camera's previews and depth maps for further frames of a JPEG.
    """
    return getattr(import_module(f"PIL.{plugin}ImagePlugin"), f"{plugin}ImageFile")(path)


def read(path: Path, plugin: str | None = None) -> Picture:
    with path.open("rb") as file:
        plugin = plugin or _PLUGINS[file.read(1)]
    try:
        return _frames(path, plugin)
    except Image.DecompressionBombError as error:  # Pillow checks again in some GIFs and TIFFs
        raise UnreadableError(f"is past the limit of Pillow, which reads it ({error})") from None
    except (OSError, SyntaxError) as error:
        if plugin == "Jpeg" and (variety := unusual_jpeg(path.read_bytes())):
            raise UnreadableError(f"is in a format that is not read ({variety})") from None
        if str(error).startswith("Unsupported"):
            raise UnreadableError(
                f"is a kind of {plugin.upper()} that is not read ({error})"
            ) from None
        raise


def _frames(path: Path, plugin: str) -> Picture:
    with open_image(path, plugin) as image:
        count = getattr(image, "n_frames", 1)
        check_size(image.width * image.height * count, len(image.getbands()))
        if count == 1:
            return Picture((described(_decoded(image), image),))
        frames = ImageSequence.Iterator(image)
        pages = [described(_decoded(frame, "RGBA"), frame) for frame in frames]
    # The frames of an animation differ in mode, so all were read as RGBA. Keep what they use.
    channels = needed_channels([page.pixels for page in pages])
    return Picture(tuple(page.with_pixels(page.pixels[..., channels].copy()) for page in pages))


def _decoded(image: Image.Image, mode: str | None = None) -> Page:
    if mode is None and image.mode == "P":
        image.apply_transparency()
        palette = np.array(image.getpalette("RGBA"), np.uint8).reshape(-1, 4)
        return looked_up([Page(np.array(image), palette=palette)])[0]
    if image.mode == "CMYK":
        return Page(from_cmyk(np.asarray(image), image.info.get("icc_profile")))
    if image.mode == "1" and mode is None:
        return Page(np.asarray(image.convert("L")) > 0)  # Pillow's own booleans hold 255 for True
    if image.mode not in ("L", "LA", "RGB", "RGBA") or "transparency" in image.info:
        mode = "RGBA" if mode or image.has_transparency_data else "RGB"
        mode = "LA" if image.mode == "L" and not getattr(image, "is_animated", False) else mode
    return Page(np.array(image.convert(mode) if mode else image))


def described(page: Page, image: Image.Image, *, exif: bool = True) -> Page:
    """A decoded page, upright and with what its header says."""
    info = image.info
    across, down = (float(each) for each in info.get("dpi") or info.get("aspect") or (0, 0))
    sized = across > 0 and down > 0
    page = replace(
        page,
        pixel_size=(1 / down, 1 / across) if sized else None,
        unit="inch" if sized and "dpi" in info else None,
        icc_profile=info.get("icc_profile") if image.mode not in ("CMYK", "LAB") else None,
        gamma=info.get("gamma"),
    )
    return upright(page, image.getexif().get(ExifTags.Base.Orientation, 1)) if exif else page


def write(file: BinaryIO, picture: Picture, suffix: str) -> None:
    page = picture.pages[0]
    options: dict[str, Any] = {"icc_profile": page.icc_profile}
    if page.dpi and max(page.dpi) < 2**16:
        options["dpi"] = page.dpi
    if suffix == ".bmp":
        form = palette_form(page)
        bitmap = page.bit_depth == page.channels == 1
        image = Image.fromarray(
            form[0] if form else page.pixels if bitmap else as_bytes(page.pixels)
        )
        if form:
            image.putpalette(form[1][:, :3].tobytes())
        image.save(file, "BMP", **options)
    elif suffix == ".webp":
        image = Image.fromarray(as_bytes(page.pixels))
        image.save(file, "WEBP", lossless=True, exact=True, **options)
    else:
        Image.fromarray(page.pixels).save(file, "JPEG", quality=100, subsampling=0, **options)
