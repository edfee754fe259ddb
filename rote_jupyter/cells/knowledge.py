"""What is known about common functions and methods. All else is assumed to change what it touches."""

from __future__ import annotations

import datetime
import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


MUTATORS = _words("""
    append appendleft extend extendleft insert remove discard add update subtract clear sort reverse rotate
    pop popitem popleft setdefault move_to_end difference_update intersection_update
    symmetric_difference_update close aclose mount fill put resize __setitem__ __delitem__ __setattr__
""")
TABLE_MUTATORS = MUTATORS - _words("add subtract")
READERS = frozenset(dir(str) + dir(datetime.datetime)) | _words("""
    keys values items copy most_common elements total union intersection difference issubset issuperset
    json raise_for_status group groups groupdict head tail describe info sum mean min max std median any all
    tolist astype round argmax argmin cumsum exists is_file is_dir read_text read_bytes glob
    total_seconds to_pandas query query_all schema getvalue predict transform score model_dump _asdict
""")
"""Methods that change nothing, whatever they are called on."""
VIEWS = _words("reshape ravel transpose squeeze swapaxes view")
"""Methods of an array whose result shares its memory."""
FRESH = frozenset(dir(str)) - _words("index count") | _words("json read_text read_bytes isoformat strftime")

SCALAR_BUILTINS = _words("""
    len str int float bool bytes repr format round abs isinstance issubclass hasattr hash id ord chr
    pow divmod range print display callable bin hex oct complex slice help dir input ascii
""")
CONTAINER_BUILTINS = _words("list tuple set frozenset sorted dict sum")
ITERATOR_BUILTINS = _words("iter map filter zip enumerate reversed aiter")
ELEMENT_BUILTINS = _words("max min getattr next anext vars")
UNREADABLE_BUILTINS = _words("exec eval globals locals get_ipython")
IPYTHON_BUILTINS = _words("display get_ipython")

VALUE_MODULES = _words("""
    math cmath statistics datetime time calendar zoneinfo decimal fractions re string textwrap json base64
    urllib uuid pathlib pprint logging warnings typing html unicodedata IPython dateutil enum dataclasses
""")
"""Their functions change no argument, and give something new."""
VALUE_FUNCTIONS = ("copy.deepcopy", "os.getenv", "os.environ.get", "os.path.")
CAREFUL_MODULES = VALUE_MODULES | _words("""
    collections itertools functools operator copy os sys io csv numpy pandas polars scipy tqdm asyncio
    concurrent hashlib contextlib sqlite3 duckdb pyarrow yaml
""")
"""A call of theirs whose result is used changes no argument."""
IN_PLACE = ("operator.setitem", "operator.delitem", "operator.iadd", "operator.ior", "numpy.nan_to_num")
"""The exceptions to that."""
ITERATOR_MODULES = _words("itertools csv tqdm")
THREAD_SETTINGS = _words("decimal.getcontext decimal.setcontext")
STATEFUL = ("random.", "numpy.random.")
TABLE_MODULES = _words("pandas polars")
PLOT_MODULES = _words("matplotlib seaborn")
PLOT_METHODS = _words("plot hist boxplot bar barh line scatter pie area kde")
HTTP_MODULES = _words("requests httpx")
HTTP_WRITES = _words("post put patch delete request send")
HTTP_METHODS = HTTP_WRITES | _words("get head options stream")
LOGIN = re.compile(r"(?i)log.?in|sign.?in|/o?auth|authenticate|/(access_)?token|/sessions?\b(?!/)")
PINNED = ("sqlite3.connect", "duckdb.connect", "httpx.AsyncClient", "aiohttp.", "asyncio.")

SINK_METHODS = _words("""
    to_csv to_parquet to_sql to_excel to_json to_pickle to_feather to_hdf to_html to_markdown to_orc to_xml
    write_csv write_parquet write_excel write_database write_table savefig save savez savetxt
""")
"""Sinks when given somewhere to write."""
DESTINATIONS = ("path", "path_or_buf", "name", "fname", "file", "excel_writer")
ALWAYS_SINK_METHODS = _words("write_text write_bytes mkdir makedirs unlink rmdir touch commit executescript")
SINK_FUNCTIONS = ("subprocess.", "shutil.", "os.system", "os.remove", "os.rename", "os.replace", "smtplib.")
OPENERS = _words("""
    io.open codecs.open gzip.open bz2.open lzma.open tarfile.open zipfile.ZipFile h5py.File fsspec.open
""")
FILE_FUNCTIONS = ("subprocess.", "shutil.", "os.system", "os.rename", "os.replace", "os.walk", "os.scandir")
FILE_READERS = _words(
    "genfromtxt fromfile imread rglob read_text read_bytes load loadtxt glob listdir iterdir exists connect execute sql"
)
WRITING_SQL = tuple(_words("insert update delete create drop alter replace merge copy truncate"))

HARMLESS_MAGICS = _words("""
    load_ext reload_ext autoreload matplotlib config pip conda uv timeit who whos who_ls pinfo pinfo2 lsmagic
    history pwd ls env precision xmode pdb bash sh html HTML markdown latex javascript js svg writefile prun
""")
"""They bind no variable."""
TRANSPARENT_MAGICS = _words("time capture")
"""They run their body as it stands."""
