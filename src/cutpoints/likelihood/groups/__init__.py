"""The integral over group effects that are added to the latent mean."""
