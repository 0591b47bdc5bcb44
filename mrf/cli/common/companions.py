"""Files that go with an image, such as its strokes, given as one file or as a folder of them."""

from collections import defaultdict
from pathlib import Path

from mrf.cli.common.paths import images_in
from mrf.images.endings import stem


class Companions:
    """In a folder, the file for ``a.png`` is ``a_ROLE`` or else ``a``, with any ending."""

    def __init__(self, given: Path | None, role: str) -> None:
        self.given = given
        self._role = role
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for path in images_in(given) if given and given.is_dir() else []:
            self._by_stem[stem(path)].append(path)

    def find(self, image: Path) -> Path | None:
        if not self._by_stem:
            return self.given
        for name in (f"{stem(image)}_{self._role}", stem(image)):
            found = [
                path for path in self._by_stem.get(name, []) if path.resolve() != image.resolve()
            ]
            if len(found) > 1:
                raise ValueError(f"both {found[0]} and {found[1]} could be its {self._role}")
            if found:
                return found[0]
        return None

    def of(self, image: Path) -> Path | None:
        """As `find`, but a folder must have the file."""
        path, name = self.find(image), stem(image)
        if self.given and path is None:
            raise ValueError(f"{self.given} has no file named {name}_{self._role} or {name}")
        return path

    def holds(self, path: Path) -> bool:
        """Whether a file is named as a companion here, and so is no input of the same folder."""
        is_here = any(
            path.resolve() == each.resolve() for each in self._by_stem.get(stem(path), [])
        )
        return is_here and stem(path).endswith(f"_{self._role}")
