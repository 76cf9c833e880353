"""Pictures of vignettes, ranks and reporting style."""
