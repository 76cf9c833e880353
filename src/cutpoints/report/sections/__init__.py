"""The chapters of the HTML report, each made from a `FittedModel`."""
