"""A run whose column names would inject a formula or code into an unescaped export."""

from gdviz.core.autotune.resolver import ConfigResolver
from gdviz.core.data.dataset import Dataset
from gdviz.core.data.table import Table
from gdviz.core.diagnostics.baselines import DiagnosableRun
from gdviz.core.optim.config import RunConfig
from tests.support import FIVE_POINTS

INJECTION_NAMES = "=A1", "'''\"\"\"\n{0} raise SystemExit(3) # é"


def make_injection_run():
    data = Dataset(Table.from_columns(dict(zip(INJECTION_NAMES, FIVE_POINTS, strict=True))))
    return DiagnosableRun(ConfigResolver(data), RunConfig(rate=0.01, epochs=2)).run_to_completion()
