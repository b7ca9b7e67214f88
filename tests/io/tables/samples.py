"""Sample files. Each format is written by its own library, and holds the columns X and Y."""

import bz2
import gzip
import json
import lzma

import numpy as np
import pandas as pd
from scipy.io import savemat

from tests.io.tables.builders import create_zip, write_to_bytes

X, Y = [1.0, 2.0, 3.0, 5.0], [1.234, 987.0, 6.25, 7.5]
FRAME = pd.DataFrame({"hours": X, "mark": Y})
CSV = FRAME.to_csv(index=False).encode()
RECORDS = FRAME.to_dict("records")
ARFF = "% marks\n@RELATION r\n@attribute hours real\n@attribute 'mark' numeric\n\n@data\n"
FILES_WITH_NAMES = {
    **{orient: FRAME.to_json(orient=orient) for orient in ("records", "columns", "index", "split")},
    "table": FRAME.to_json(orient="table", index=False),
    "lines": FRAME.to_json(orient="records", lines=True),
    "lists": json.dumps({"title": "Marks", "units": ["h", "%"], "hours": X, "mark": Y}, indent=1),
    "wrapped": json.dumps({"count": 4, "result": {"items": RECORDS}}),
    "paged": json.dumps([{"page": 1, "pages": 1}, RECORDS]),
    "rows": json.dumps([["hours", "mark"], *zip(X, Y, strict=True)]),
    "utf-16": json.dumps(RECORDS).encode("utf-16"),
    "gzip": gzip.compress(CSV),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zip": create_zip(
        {"a/": "", "a/t.csv": CSV, "__MACOSX/a/._t.csv": "\0\5", "a/notes.pdf": "%PDF"}
    ),
    "zipped workbook": create_zip({"t.xlsx": write_to_bytes(FRAME.to_excel, index=False)}),
    "gzipped JSON": gzip.compress(json.dumps(RECORDS).encode()),
    "structured": write_to_bytes(np.save, FRAME.to_records(index=False)),
    "npz": write_to_bytes(np.savez_compressed, hours=X, mark=Y),
    "mat": write_to_bytes(savemat, {"hours": X, "mark": np.c_[Y], "rate": 0.1, "who": "me"}),
    "mat 4": write_to_bytes(savemat, {"hours": X, "mark": Y}, format="4"),
    "packed mat": write_to_bytes(savemat, {"hours": X, "mark": Y}, do_compression=True),
    **{
        f"stata {v}": write_to_bytes(FRAME.to_stata, write_index=False, version=v)
        for v in (114, 118)
    },
    "arff": ARFF + "1,1.234\n% late\n2,987\n3,6.25\n5,7.5\n",
    "python": f"import numpy as np\n# data\nhours = np.array({X}).reshape(-1, 1)\n"
    f"mark = {Y}\nprint(mark)",
    "nested": f"hours = {[[x] for x in X]}\nmark = {tuple(Y)}\nrate = 0.1",
    "wrapped lines": "hours = [1, 2,\n   3, 5,]\nmark = [\n 1.234,\n 987,\n 6.25,\n 7.5\n]",
    "r": "hours <- c(1, 2, 3, 5)\nmark <- c(1.234, 987, 6.25, 7.5)",
    "matlab": "hours = [1 2 3 5];\nmark = [1.234; 987; 6.25; 7.5];",
    "c": "double hours[] = {1, 2, 3, 5};\ndouble mark[4] = {1.234, 987, 6.25, 7.5};",
    "dict": f"data = {FRAME.to_dict('list')}",
    "dicts": repr(RECORDS),
    "bare": "hours: 1, 2, 3, 5\r\nmark: 1.234, 987, 6.25, 7.5",
}
PAIRS = list(zip(X, Y, strict=True))
FILES_WITHOUT_NAMES = {
    "npy": write_to_bytes(np.save, np.c_[X, Y]),
    "matrix": write_to_bytes(savemat, {"data": np.c_[X, Y]}),
    "rows": json.dumps(PAIRS, indent=2),
    "row lines": "\n".join(map(json.dumps, PAIRS)),
    "pairs": repr(PAIRS),
    "named pairs": f"points = {PAIRS}",
    "bare pairs": ", ".join(map(repr, PAIRS)),
    "pair lines": "\n".join(map(repr, PAIRS)),
    "printed": str(np.c_[X, Y]),
    "repr": repr(np.c_[X, Y]),
    "matlab": "[1 1.234; 2 987; 3 6.25; 5 7.5]",
    "braces": "{{1, 1.234}, {2, 987}, {3, 6.25}, {5, 7.5}}",
}
INDICATOR_CSV = """"Data Source","Some Indicators",

"Last Updated Date","2031-05-06",

"Country Name","Country Code","Indicator Name","1960","1961","1962","1963",
"Atlantis","ATL","Output (real, 2015)","","","","",
"Borduria","BOR","Output (real, 2015)","","","7.5","",
"Carpania","CAR","Output (real, 2015)","","2000.5","1.5","2.5",
"Drusselstein","DRU","Output (real, 2015)","","3.5","4.5","6.5",
"""
MONTHLY_MEANS_TEXT = """# Monthly means. A month without a value is written -99.99.
#
#            decimal     average   interpolated    trend    #days
#             date                             (season corr)
2001   3    2001.208      371.10      371.10      370.20     28
2001   4    2001.292      372.40      372.40      370.40     30
2001  11    2001.875      369.90      369.90      371.30     27
"""
FIRST_TABLE = "x,y / 1,2 / 2,4 / 3,6 / 4,8"
