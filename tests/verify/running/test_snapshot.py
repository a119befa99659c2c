"""Whatever runs a trial runs the user's code as it is now, and no edit meets a stored result."""

import decimal
import importlib
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import mpmath
import numpy as np
import pytest

import bounds
import verify


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Write the user's modules into a folder on the path: project({"mine.py": "..."})"""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name, module in list(sys.modules.items()):
            if str(tmp_path) in str(vars(module).get("__spec__") if module else ""):
                del sys.modules[name]

    def write(files):
        forget()
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
        importlib.invalidate_caches()

    yield write
    forget()


@pytest.fixture(scope="module")
def cluster():
    from distributed import LocalCluster

    with LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as running:
        yield running.scheduler_address


@pytest.fixture(params=["here", "two processes", "a cluster"])
def where(request):
    if request.param == "a cluster":
        return {"scheduler": request.getfixturevalue("cluster")}
    return {"jobs": 1 if request.param == "here" else 2}


def script(source):
    exec(source, names := {"__name__": "__main__"})
    return names


def values(trial, **options):
    return verify.sweep(trial, i=[0, 1, 2], **options)["value"].tolist()


def test_workers_run_the_module_as_it_is_loaded(project, where):
    project({"mine.py": "def trial(i): return 2"})
    mine = importlib.import_module("mine")
    assert values(mine.trial, store="store", **where) == [2] * 3

    Path("mine.py").write_text("def trial(i): return 300")
    assert values(mine.trial, store="store", **where) == [2] * 3
    importlib.reload(mine)
    assert values(mine.trial, store="store", **where) == [300] * 3
    assert values(mine.trial, store="store") == [300] * 3


@pytest.mark.parametrize("reach", ["cfg", "importlib.import_module('c' + 'fg')", "helper.get()"])
def test_workers_see_what_the_script_has_set(project, where, reach):
    project({"cfg.py": "K = 0\nclass Model: K = 0", "helper.py": "def get():\n import cfg\n return cfg"})
    names = script(f"import cfg, helper, importlib\ndef trial(i): return {reach}.K + {reach}.Model.K")

    for value in (5, 6):
        names["cfg"].K, names["cfg"].Model.K = value, 10 * value
        assert values(names["trial"], store="store", **where) == [11 * value] * 3


ROUTES = {
    "dotted": ("pkg/sub/mine.py", "import pkg.sub.mine\ndef trial(i): return pkg.sub.mine.f()"),
    "inside": ("pkg/mine.py", "def trial(i):\n from pkg import mine\n return mine.f()"),
    "importlib": ("mine.py", "import importlib\ndef trial(i): return importlib.import_module('mine').f()"),
    "globals": ("mine.py", "from mine import f\ndef trial(i): return globals()['f']()"),
    "getattr": ("mine.py", "import mine\ndef trial(i): return getattr(mine, 'f')()"),
    "a name of Python's": ("colorsys.py", "import colorsys\ndef trial(i): return colorsys.f()"),
    "off the path": (
        "lib/far.py",
        "import sys\ndef trial(i):\n sys.path.append('lib')\n import far\n sys.path.pop()\n return far.f()",
    ),
}


@pytest.mark.parametrize("route", ROUTES)
def test_an_edit_is_seen_however_the_helper_is_reached(project, monkeypatch, capsys, route):
    file, source = ROUTES[route]
    monkeypatch.delitem(sys.modules, "colorsys", raising=False)
    monkeypatch.setattr(sys, "path_importer_cache", {})

    for value, runs in ((2, 3), (2, 0), (300, 3)):
        project({file: f"def f():\n print('ran')\n return {value}"})
        assert values(script(source)["trial"], store="store") == [value] * 3
        assert capsys.readouterr().out.count("ran") == runs


def test_a_cluster_needs_none_of_the_users_files(project, cluster):
    project({"pkg/__init__.py": "", "pkg/a.py": "from . import b", "pkg/b.py": "N = 7"})
    trial = script("def trial(i):\n import pkg.a\n return pkg.a.b.N")["trial"]

    assert values(trial, scheduler=cluster) == [7] * 3  # Its workers do not have this folder on their path.


@pytest.mark.parametrize("given", [Path("data.txt"), "data.txt", Path("folder")])
def test_a_changed_input_file_runs_the_trial_again_and_an_output_does_not(project, capsys, given):
    source = """
from pathlib import Path
def trial(i, data, log):
    print("ran")
    with log.open("a") as file:
        file.write("more")
    return sum(int(p.read_text()) for p in (data.iterdir() if Path(data).is_dir() else [Path(data)]))
"""
    for value, runs in ((1, 3), (None, 0), (2, 3)):
        project({"data.txt": str(value), f"folder/{value}": "1"} if value else {})
        found = values(script(source)["trial"], data=given, log=Path("log"), store="kept/store")
        assert (found, capsys.readouterr().out.count("ran")) == ([value or 1] * 3, runs)


def test_a_file_that_a_compiled_library_opens_is_seen_if_it_is_a_path(project):
    source = """
import sqlite3
def trial(i, data): return sqlite3.connect(data).execute("PRAGMA user_version").fetchone()[0]
"""
    for value in (1, 2):
        with closing(sqlite3.connect("data")) as database:
            database.execute(f"PRAGMA user_version = {value}")
        assert values(script(source)["trial"], data=Path("data"), store="store") == [value] * 3


def test_no_trial_sees_what_another_did_to_a_global(project, where):
    names = script("import numpy\nDATA = numpy.zeros(3)\ndef trial(i):\n DATA[i] += 1\n return DATA.sum()")

    assert values(names["trial"], **where) == [1, 1, 1]
    assert not names["DATA"].any()


def test_trials_that_seed_a_global_generator_do_not_disturb_each_other(project, cluster):
    source = """
import time, numpy as np, scipy.stats
LAW = scipy.stats.uniform()
def trial(i):
    np.random.seed(i)
    time.sleep(0.05)
    return LAW.rvs()
"""
    expected = [np.random.RandomState(i).random() for i in range(3)]

    assert values(script(source)["trial"], scheduler=cluster) == expected


def test_drawing_from_a_shared_generator_is_refused_and_holding_one_is_not(project):
    project({"mine.py": "import numpy\nrng = numpy.random.default_rng(0)\nX = rng.random()\nf = lambda i: X"})
    mine = importlib.import_module("mine")

    assert values(mine.f) == [mine.X] * 3
    with pytest.raises(ValueError, match="generator that was made outside"):
        values(script("import mine\ndef trial(i): return mine.rng.random()")["trial"])


def test_workers_follow_the_folder_the_environment_and_the_precision(project, monkeypatch):
    trial = script(
        "import os, mpmath\ndef trial(i): return f'{os.getcwd()} {os.getenv(\"K\")} {mpmath.mp.dps}'"
    )
    values(trial["trial"], jobs=2)
    Path("inner").mkdir()
    monkeypatch.chdir("inner")
    monkeypatch.setenv("K", "set")

    with mpmath.workdps(40):
        assert values(trial["trial"], jobs=2) == [f"{Path.cwd()} set 40"] * 3


EVERYDAY = """
import abc, contextlib, dataclasses, enum, functools, logging, pickle, re, threading, typing
from collections import namedtuple
T = typing.TypeVar("T")
LOCK, LOG, WORD, MISSING = threading.Lock(), logging.getLogger(__name__), re.compile("a+"), object()
Pair = namedtuple("Pair", "a b")
class Kind(enum.Enum):
    ONE = 1
class Base(abc.ABC, typing.Generic[T]):
    @abc.abstractmethod
    def get(self): return 1
@dataclasses.dataclass(frozen=True)
class Model(Base[int]):
    kind: Kind = Kind.ONE
    more: list = dataclasses.field(default_factory=list)
    def get(self): return super().get() + self.kind.value
class Failed(Exception): pass
@functools.cache
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
@contextlib.contextmanager
def ten(): yield 10
def trial(i, model, unset=MISSING):
    if i < 0:
        raise Failed
    again = dataclasses.replace(pickle.loads(pickle.dumps(model)))
    with ten() as n:
        return sum(Pair(fib(n), again.get())) + isinstance(model, Model) + (unset is MISSING)
"""


def test_everyday_python_survives_the_copy(project, where):
    project({"mine.py": EVERYDAY})
    mine = importlib.import_module("mine")
    method = mine.Model.get

    assert values(mine.trial, model=mine.Model(), store="store", **where) == [55 + 2 + 1 + 1] * 3
    assert mine.Model.get is method
    with pytest.raises(mine.Failed):
        verify.sweep(mine.trial, i=[-1, -2], model=None, **where)


def test_the_key_is_the_same_for_a_module_loaded_again(project):
    for _ in range(2):
        project({"mine.py": EVERYDAY})
        mine = importlib.import_module("mine")
        values(mine.trial, model=mine.Model(), store="store")

    with closing(sqlite3.connect("store")) as database:
        assert database.execute("SELECT count(*) FROM trials").fetchone() == (3,)


def test_a_trial_that_holds_an_open_file_runs_here_and_is_refused_a_worker(project):
    with Path("log").open("w") as log:
        names = script("def trial(i): return LOG.write('ab')")
        names["LOG"] = log

        assert values(names["trial"]) == [2] * 3
        with pytest.raises(ValueError, match="Create it inside the trial"):
            values(names["trial"], jobs=2)


def test_a_registered_statement_reaches_the_workers_and_the_key(project):
    trial = script("import bounds\ndef trial(i): return bounds.get('mine').evaluate(n=2)")["trial"]
    try:
        for power in (1, 3):
            bounds.register("mine", bounds.Statement(source="Notes", left="R", printed=f"n^{power}"))
            assert values(trial, jobs=2, store="store") == [2**power] * 3
    finally:
        bounds.unregister("mine")


def test_the_variables_and_the_command_line_that_a_trial_reads_go_with_it(project, monkeypatch, where):
    names = script("import os, sys\ndef trial(i): return os.getenv('NOISE', '0') + sys.argv[-1]")
    for noise, argument in ["1a", "2a", "2b"]:
        monkeypatch.setenv("NOISE", noise)
        monkeypatch.setattr(sys, "argv", ["run.py", argument])
        assert values(names["trial"], store="store", **where) == [noise + argument] * 3


@pytest.mark.parametrize(
    ("expression", "jobs"),
    [
        ("os.getenv(f'NOISE_{KIND}', '0')", 1),
        ("os.getenv(f'NOISE_{KIND}', '0')", 2),
        ("os.path.expandvars('$NOISE_A').replace('$NOISE_A', '0')", 1),
        ("max([v for k, v in os.environ.items() if k.startswith('NOISE_')], default='0')", 1),
    ],
)
def test_a_variable_whose_name_is_computed_counts_as_read(project, monkeypatch, expression, jobs):
    source = f"import os, time\nKIND = 'A'\ndef trial(i): return {expression} + f' {{time.time_ns()}}'"
    trial = script(source)["trial"]
    for noise in "012":
        if noise != "0":
            monkeypatch.setenv("NOISE_A", noise)
        found = values(trial, store="store", jobs=jobs)
        assert [value[0] for value in found] == [noise] * 3
        assert values(trial, store="store", jobs=jobs) == found  # The clock would show a second run.


def test_a_file_that_h5py_writes_is_no_input(project):
    pytest.importorskip("h5py")
    source = """
def trial(i):
    import h5py, time
    with h5py.File(f"out{i}.h5", "w") as file:
        file["time"] = time.time_ns()
    return time.time_ns()
"""
    trial = script(source)["trial"]

    assert values(trial, store="store") == values(trial, store="store")


def test_the_precision_of_decimal_is_in_the_key(project):
    trial = script("import decimal\ndef trial(i): return str(decimal.Decimal(1) / 3)")["trial"]
    for digits in (2, 4):
        with decimal.localcontext(prec=digits):
            assert values(trial, store="store") == ["0." + "3" * digits] * 3


def test_the_global_generators_depend_on_the_seed_alone(where):
    trial = script("import random, numpy as np\nf = lambda seed: np.random.rand() + random.random()")["f"]
    alone = [verify.sweep(trial, seeds=[seed])["value"][0] for seed in (3, 2, 1)]

    assert verify.sweep(trial, seeds=[1, 2, 3], **where)["value"].tolist() == alone[::-1]
    assert len(set(alone)) == 3


@pytest.mark.parametrize(
    "expression", ["getattr(sys.modules[__name__], 'LIM' + 'IT'[:2])", "len(frame.query('x < @LIMIT'))"]
)
def test_a_global_that_is_found_by_a_text_is_in_the_snapshot(project, expression):
    start = "import sys, pandas\nframe = pandas.DataFrame({'x': range(9)})\n"
    names = script(f"{start}def trial(i): return {expression}")
    for limit in (2, 5):
        names["LIMIT"] = limit
        assert values(names["trial"], store="store") == [limit] * 3


@pytest.mark.parametrize(
    "expression",
    [
        "len(glob.glob('parts/*.txt'))",
        "len(os.listdir('parts'))",
        "int(np.memmap('k.dat')[0])",
        "int(h5py.File('k.h5')['k'][()])",
        "int(h5py.File(config.data)['k'][()])",
        "int(h5py.File(f'{config.stem}.h5', mode='r')['k'][()])",
        "sqlite3.connect(f'{config.stem}.db').execute('PRAGMA user_version').fetchone()[0]",
    ],
)
def test_listings_maps_and_files_named_by_text_count_as_read(project, expression):
    h5py = pytest.importorskip("h5py")
    start = "import glob, os, sqlite3, types, h5py, numpy as np\n"
    start += "config = types.SimpleNamespace(stem='k')\n" + "config.data = 'k.h5'\n" * ("data" in expression)
    trial = script(f"{start}def trial(i): return {expression}")["trial"]
    for k in (1, 2):
        project({f"parts/{k}.txt": "", "k.dat": chr(k)})
        with h5py.File("k.h5", "w") as file:
            file["k"] = k
        with closing(sqlite3.connect("k.db")) as database:
            database.execute(f"PRAGMA user_version = {k}")
        assert values(trial, store="store") == [k] * 3


def test_a_relative_path_means_another_file_in_another_folder(project, tmp_path, monkeypatch):
    project({"one/k.txt": "1", "two/k.txt": "2"})
    for folder, k in [("one", 1), ("two", 2)]:
        monkeypatch.chdir(tmp_path / folder)
        assert values(lambda i: int(Path("k.txt").read_text()), store=tmp_path / "store") == [k] * 3


@pytest.mark.parametrize("decorator", ["numba.njit", "numba.njit('i8(i8)')"])
def test_a_compiled_function_runs_with_the_globals_as_they_are_now(project, decorator):
    source = f"import numba\nSTEP = 1\n@{decorator}\ndef f(i): return i * STEP\ndef trial(i): return f(i)"
    project({"mine.py": source})
    mine = importlib.import_module("mine")
    assert mine.f(1) == 1

    mine.STEP = 5
    assert values(mine.trial, store="store") == [0, 5, 10]


@pytest.mark.parametrize(
    "source",
    [
        "import torch\nk = torch.tensor(K.0)",
        "import pydantic\nclass C(pydantic.BaseModel):\n  k: int = K\nk = C()",
        "import dataclasses as d\n@d.dataclass\nclass C:\n  k: int = K\n  f: object = lambda: 0\nk = C()",
    ],
)
def test_an_equal_object_at_another_address_keeps_its_trials(project, source):
    pytest.importorskip(source.split()[1])
    alive = [
        script(source.replace("K", k) + "\ndef trial(i): return float(getattr(k, 'k', k))") for k in "112"
    ]

    assert [values(names["trial"], store="store")[0] for names in alive] == [1, 1, 2]
    with closing(sqlite3.connect("store")) as database:
        assert database.execute("SELECT count(*) FROM trials").fetchone() == (6,)
