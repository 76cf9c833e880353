"""One model fitted many times: to resamples, replicate weights or imputations."""
