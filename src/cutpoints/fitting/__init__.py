"""From a problem to an estimate: by maximum likelihood, bias reduction or sampling."""
