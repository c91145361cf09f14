from maxmargin.errors import InvalidInputError


def not_exportable(format_name: str, cause: str, remedy: str) -> InvalidInputError:
    return InvalidInputError(
        f"{format_name} cannot express this model: {cause}. {remedy}.", code="not_exportable"
    )
