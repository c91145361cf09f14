"""How well `"search": "best"` predicts held-out rows, beside gradient boosting and two others."""
