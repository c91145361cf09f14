"""The relevance vector machine's maximisation of the marginal likelihood."""
