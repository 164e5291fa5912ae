"""Files from the top of the repository, which a wheel carries inside the package."""

from pathlib import Path


def bundled(name: str) -> Path:
    package = Path(__file__).parents[1]
    in_wheel = package / "shipped" / name
    return in_wheel if in_wheel.exists() else package.parent / name
