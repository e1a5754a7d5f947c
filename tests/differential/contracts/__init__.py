"""Random sequence models with contracts, whose truth is measured by perturbing each input step."""
