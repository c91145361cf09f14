"""The methods that turn free text into features.

Each has a class of options, whose `fit` gives the features, and a line in `METHODS`.
"""

from typing import Any, TypeAlias

from maxmargin.preprocessing.text.embedding import Embedder, Embedding
from maxmargin.preprocessing.text.tfidf import Tfidf, Vocabulary

TextOptions: TypeAlias = Tfidf | Embedding
TextFeatures: TypeAlias = Vocabulary | Embedder

METHODS: dict[str, tuple[Any, Any]] = {
    Tfidf.method: (Tfidf, Vocabulary),
    Embedding.method: (Embedding, Embedder),
}
