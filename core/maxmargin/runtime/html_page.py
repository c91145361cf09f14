"""A page that the library or the service has written."""

from typing import Self

from maxmargin.runtime.files import Target, replacing


class HtmlPage(str):
    """HTML, which a notebook shows as a page."""

    def saved(self, target: Target | None) -> Self:
        if target is not None:
            with replacing(target) as draft:
                draft.write_text(self, encoding="utf-8")
        return self

    def _repr_html_(self) -> str:
        return str(self)
