import os
import shutil
import sysconfig

from ._errors import Error


def binary_path() -> str:
    """The program: $METAHARNESS_BIN, else the one in this interpreter's scripts folder, else the one on PATH."""
    if named := os.environ.get("METAHARNESS_BIN"):
        return named
    folders = [sysconfig.get_path("scripts"), sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))]
    found = shutil.which("metaharness", path=os.pathsep.join(folders)) or shutil.which("metaharness")
    if found is None:
        raise Error("the metaharness program was not found; put it on PATH, or name it in METAHARNESS_BIN")
    return found
