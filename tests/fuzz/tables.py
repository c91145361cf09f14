"""Tables in text. What is read must be a full grid with distinct names, and must be storable.

An input that starts with "=" is instead a column's cells, one to a line. A model that is trained on
them must read them alike in training, in a later file and in a request.
"""

import json
import tempfile
import warnings
from pathlib import Path

import numpy as np

import maxmargin
from maxmargin.errors import MaxmarginError, MaxmarginWarning
from maxmargin.tables.row_lines import line_numbers
from maxmargin_service.settings import Settings
from tests.service.datasets.files import as_csv, read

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
    b"North,,\na,b,c\nm,kg,\n1,2,x\n3,4,y\nTotal,6,\n\nSouth\na,b,c\nm,kg,\n5,6,x\n\nb,a,c\n---\n",
    b"id,Why?,How?\n,Response,Bus\n1,a,Bus\n2,a,\n3,a,Bus\n4,a,\n",
    b"__label__a some words\n\nmore __label__b __label__a\n",
    b"at\tn\n5:05\t1\n22:20\t2\n",
    "Größe;Qualité\n1;2\n".encode("cp1252"),
]
COLUMNS = [
    "$1,200.50\n($16.42)\nUS$3\n7.25-\n$ -",
    "1.234,5 €\n7,25\n54.211\n3.214,91-",
    "25%\n7.5 %\n-3%\n100%",
    "120.1 bhp\n98 bhp\n51bhp\n7 kW",
    "850K\n$29.6M\n1.2bn\n40",
    "22:20\n5:05 AM\n00:00:01\n12:30pm",
    "0:42:10\n2h 50m\n1 days 02:00:00\nPT5M",
    "wifi, pool\nspa\npool, spa, wifi\nbar, spa\nwifi",
    "2024-03-05-10:00:00\n2024-03-06\n9999-12-31\n5 Mar 2021",
    "01/01/2019\n02/01/2019\n03/01/2019\n04/01/2019",
    "01234\n00501\n90210",
    "Yes\nN\ntrue\n0",
    "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n16\n17\n18\n-999\nask",
]
SEEDS += [f"={cells}".encode() for cells in COLUMNS]
MIN_ROWS = 24
PLAIN_FIT = {"estimator": {"type": "svr"}, "search": "none", "validation": "none"}
WORDS = [
    *",;|\t\"'\\#%$?{}",
    *("\r\n", "NA", "inf", "1e400", "12345678901234567890", "Unnamed: 0", "20241231", "sep=;"),
    *("@attribute", "@data", "\ufeff", "\x1a", "\0", "٣", "İ", "\\ud800", "-999"),
    *("()", "US$", "€", " EUR", "−", "K", "bn", " kg", "m²", " PM", ":59", "24:00", "h ", "min"),
    *("PT", " days ", "yes", "9999-12-31", "1716076800000", "__label__", "Total", "\n\n", "\u066b"),
]


def check(data):
    if data.startswith(b"="):
        check_column(data[1:].decode(errors="ignore").split("\n"))
    else:
        check_file(data)


def check_column(cells):
    cells *= 1 + MIN_ROWS // len(cells)
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", MaxmarginWarning)
        rows = [[at % 5, cell, at % 7 + 0.5] for at, cell in enumerate(cells)]
        path = Path(folder, "table.csv")
        path.write_bytes(as_csv([["n", "cell", "y"], *rows]).encode())
        try:
            table = maxmargin.read_table(path, header=True, encoding="utf-8", delimiter=",")
            json.dumps(table.describe(), allow_nan=False)
            model = maxmargin.train(table, target="y", **PLAIN_FIT)
        except MaxmarginError:
            return
        predicted = model.predict(table)
        assert np.isfinite(predicted).all()
        assert np.isclose(model.evaluate(table)["rmse"], model.metrics["training"]["rmse"])
        n, stored, _ = (column.stored for column in table.contents.each_column())
        requested = [{"n": int(a), "cell": b} for a, b in zip(n, stored, strict=True)]
        assert np.allclose(model.predict(requested), predicted)
        try:
            maxmargin.train(table, target="cell", search="none", validation="none")
        except MaxmarginError:
            return


def check_file(data):
    try:
        found = read(data, settings=SETTINGS)
    except MaxmarginError:
        return
    json.dumps(found, allow_nan=False, ensure_ascii=False).encode()
    if "rows" in found:
        assert len(found["rows"]) == found["n_rows"] > 0
        assert {len(row) for row in found["rows"]} == {len(set(found["names"]))}
    if "row_lines" in found:
        assert len(line_numbers(found["row_lines"])) == found["n_rows"]
