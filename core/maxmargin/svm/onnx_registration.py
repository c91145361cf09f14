"""skl2onnx finds a converter by an estimator's exact class, so it must be told of ours."""

from collections.abc import Iterable


def register_converters(classes: Iterable[type]) -> None:
    from skl2onnx._parse import sklearn_parsers_map
    from skl2onnx._supported_operators import sklearn_operator_name_map

    for ours in classes:
        theirs = ours.__bases__[-1]
        for table in (sklearn_operator_name_map, sklearn_parsers_map):
            if theirs in table:
                table[ours] = table[theirs]
