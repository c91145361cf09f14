"""The relevance vector machine's maximisation of the marginal likelihood, or evidence.

`kernel_basis` holds every candidate basis function, and `likelihoods` gives the weights' posterior
for fixed priors. `relevance` chooses the priors with the compiled steps of `evidence_steps`.
"""
