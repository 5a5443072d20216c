"""A stand-in for the package index, made by zipping installed packages back into wheels."""

import zipfile
from importlib import metadata

from packaging.requirements import Requirement


def fill(folder, requirements, extras=()):
    """Put a wheel in `folder` for each requirement that applies here, and for all they need."""
    for requirement in map(Requirement, requirements):
        marker = requirement.marker
        if marker is None or any(marker.evaluate({"extra": each}) for each in ("", *extras)):
            package = metadata.distribution(requirement.name)
            wheel = folder / wheel_name(package)
            if is_new := not wheel.exists():
                repack(package, wheel)
            if is_new or requirement.extras:
                fill(folder, package.requires or [], requirement.extras)


def wheel_name(package):
    lines = package.read_text("WHEEL").splitlines()
    tags = [line.removeprefix("Tag: ") for line in lines if line.startswith("Tag: ")]
    return f"{package.name.replace('-', '_')}-{package.version}-{tags[-1]}.whl"


def repack(package, wheel):
    with zipfile.ZipFile(wheel, "w", strict_timestamps=False) as archive:
        # Scripts and bytecode are an installer's work, and the next installer makes its own.
        files = [f for f in package.files if f.parts[0] != ".." and f.suffix != ".pyc"]
        for file in files:
            if file.name == "RECORD":
                archive.writestr(str(file), "".join(f"{each},,\n" for each in files))
            else:
                archive.write(file.locate(), str(file))
