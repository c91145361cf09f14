from maxmargin.errors import InvalidInputError


def not_exportable(format_name: str, cause: str, remedy: str) -> InvalidInputError:
    return InvalidInputError(
        f"{format_name} cannot express this model: {cause}. {remedy}.", code="not_exportable"
    )


def invalid_file(detail: str) -> InvalidInputError:
    return InvalidInputError(detail, code="invalid_model_file")


def not_convertible(detail: str) -> InvalidInputError:
    return InvalidInputError(detail, code="not_convertible")
