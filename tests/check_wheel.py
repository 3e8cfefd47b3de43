"""Checks that a wheel holds every file of the packages, and that it works without the checkout."""

import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PLACES = {
    "tfdegen": "tfdegen",
    "tfrecords_builder": "tfrecords_builder",
    "experiments": "tfdegen/experiments",
}
PROGRAM = """
import sys
from tfdegen import cli, config
from tfdegen.formats import schema
assert str(schema.BUNDLED).startswith(sys.path[0]), schema.BUNDLED
config.load("shapeworld/demo")
sys.exit(cli.main("generate --dataset=spatial --count=4 --format=html --output_dir=out".split()))
"""

with zipfile.ZipFile(sys.argv[1]) as wheel, tempfile.TemporaryDirectory() as folder:
    expected = {
        f"{place}/{path.relative_to(ROOT / source).as_posix()}"
        for source, place in PLACES.items()
        for path in (ROOT / source).rglob("*")
        if path.suffix in (".py", ".yaml", ".html")
    }
    missing = expected - set(wheel.namelist())
    assert not missing, f"the wheel lacks {sorted(missing)}; list them in setup.cfg"
    wheel.extractall(folder)
    # With -S the editable install's path hook is not run, so only the wheel can be imported.
    start = f"import sys; sys.path[:1] = [{folder!r}, {sysconfig.get_path('purelib')!r}]"
    subprocess.run([sys.executable, "-S", "-c", start + PROGRAM], cwd=folder, check=True)
print(f"The wheel has all {len(expected)} files, and runs.")
