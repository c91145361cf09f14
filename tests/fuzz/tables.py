"""Tables in text. What is read must be a full grid with distinct names, and must be storable."""

import json

from maxmargin.errors import MaxmarginError
from maxmargin_service.settings import Settings
from tests.service.datasets.files import read

SETTINGS = Settings(max_upload_mb=1, max_features=1000)
SEEDS = [
    b'name,size,when\n"a, b",1.5,2024-12-31\nc,NA,2024-01-02\n"d ""e""",-3e2,\n',
    b"A title\n\nid;price;day\n1;1.234,5;31.12.24\n2;7,5 %;01.02.24\nTotal;1.242;\n",
    b'"len" "kind"\n"r1" 1.5 "x"\n"r2" 2.5 "y"\n',
    b",2021,2022,2023\n0,1.5,2.5,inf\n1,3.5,4.5,1\n",
    b"a\tb\n\"open\t1\nx\t2\nclose\"\t3\n'q\\'s'\t4\n",
    b"# note\n 1  2.5\tx y\n 3  4.5\tz\n",
    b"@relation r\n@attribute a real\n@attribute 'b c' {x,'y z'}\n@attribute d date 'yyyy-MM'\n"
    b"@attribute e string\n@data\n1,x,2024-01,'t'\n{0 2, 1 'y z'}, {3}\n?,?,?,?\n",
    b'[{"a": 1, "b": "x"}, {"a": null, "b": true}]',
    b'{"a": 1.5}\n{"a": "2024-01-01"}\n',
]
WORDS = [
    *",;|\t\"'\\#%$?{}",
    *("\r\n", "NA", "inf", "1e400", "12345678901234567890", "Unnamed: 0", "20241231", "sep=;"),
    *("@attribute", "@data", "\ufeff", "\x1a", "\0", "٣", "İ", "\\ud800", "-999"),
]


def check(data):
    try:
        found = read(data, settings=SETTINGS)
    except MaxmarginError:
        return
    json.dumps(found, allow_nan=False, ensure_ascii=False).encode()
    if "rows" in found:
        assert len(found["rows"]) == found["n_rows"] > 0
        assert {len(row) for row in found["rows"]} == {len(set(found["names"]))}
