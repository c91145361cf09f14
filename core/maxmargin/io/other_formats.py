"""Kinds of file that are not read. They are refused by name, and so never misread as CSV."""

import re

from maxmargin.errors import InvalidInputError

STARTS = {
    "a lone npy array": rb"\x93NUMPY",
    "an OpenDocument file": rb"PK.{28}mimetypeapplication/vnd.oasis",
    "HTML or XML": rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)\b",
    "a tar archive": rb".{257}ustar(\x0000|  \x00)",
    "a PDF document": rb"%PDF-\d",
    "an RTF document": rb"\{\\rtf",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\x00|MM\x00\*|RIFF.{4}WEBP",
    "an SQLite database": rb"SQLite format 3\x00",
    "an SQL dump": rb"(--\s*)*-- (MySQL|MariaDB|PostgreSQL database|phpMyAdmin SQL) [dD]ump",
    "an Access database": rb"\x00\x01\x00\x00Standard (Jet|ACE) DB",
    "a DuckDB database": rb".{8}DUCK.\x00",
    "a MATLAB file": rb"MATLAB \d\.\d MAT-file",
    "an HDF5 file": rb"\x89HDF",
    "a NetCDF file": rb"CDF[\x01\x02\x05]",
    "an R data file (RData or rds)": rb"RD[ABX][23]\n|X\n\x00\x00\x00[\x02\x03]",
    "an SPSS file": rb"\$FL[23]@\(#\)",
    "a Stata file": rb"<stata_dta>|[\x71-\x73][\x01\x02]\x01\x00",
    "a SAS file": rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB",
    "an Arrow or Feather file": rb"ARROW1\x00|FEA1.{0,8}\x00|\xff{4}..\x00\x00",
    "an ORC file": rb"ORC[\x00-\x08\x0b\x0c\x0e-\x1f]|ORC\n[\x00-\x1f]",
    "an Avro file": rb"Obj\x01",
    "a Python pickle, which could run code": rb"\x80[\x02\x03][c}\](]|\x80[\x04\x05]\x95",
    "a Matrix Market file": rb"%%MatrixMarket",
    "an IDX file, as MNIST has": rb"\x00\x00\x08[\x01-\x04]\x00",
}
ZIP_MEMBERS = {
    "a Word document": "word/document.xml",
    "a PowerPoint presentation": "ppt/presentation.xml",
    "a binary Excel workbook (xlsb)": "xl/workbook.bin",
    "an Apple Numbers file": "index/document.iwa",
    "an OpenDocument file": "meta-inf/manifest.xml",
}


def refuse_other_formats(head: bytes, zip_names: list[str], readable: str) -> None:
    kinds = [kind for kind, start in STARTS.items() if re.match(start, head, re.DOTALL)]
    kinds += [kind for kind, member in ZIP_MEMBERS.items() if member in zip_names]
    if kinds:
        raise InvalidInputError(
            f"The file is {kinds[0]}. Save its data in one of the formats {readable}.",
            code="unknown_format",
        )
